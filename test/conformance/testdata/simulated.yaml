apiVersion: karpenter.kpssh.dev/v1alpha1
kind: SSHNodeClass
metadata:
  name: default
spec:
  profile: {builtin: kubeadm}
  params: {kubernetesVersion: "$VERSION"}
  # The buffers' specs count on a node of two CPUs having room for only one pod of one CPU.
  kubelet:
    kubeReserved: {cpu: 100m}
  hostSelector:
    matchLabels: {site: simulated}
