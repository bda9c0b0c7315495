apiVersion: karpenter.kpssh.dev/v1alpha1
kind: SSHNodeClass
metadata:
  name: default
spec:
  profile: {builtin: kubeadm}
  params: {kubernetesVersion: "$VERSION"}
  hostSelector:
    matchLabels: {site: lab}
