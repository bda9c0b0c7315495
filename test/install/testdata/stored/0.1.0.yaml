apiVersion: v1
items:
- apiVersion: karpenter.kpssh.dev/v1alpha1
  kind: SSHNodeClass
  metadata:
    creationTimestamp: "2026-12-25T12:54:41Z"
    finalizers:
    - karpenter.kpssh.dev/leave
    generation: 2
    name: default
    resourceVersion: "588"
    uid: 4d068233-fbfc-430b-a874-38b51728358c
  spec:
    hostSelector:
      matchLabels:
        site: lab
    liftStartupTaints:
    - key: lab.invalid/new
      nodeCondition:
        status: "True"
        type: Ready
    params:
      kubernetesVersion: 1.34.3
    pricePerCPUHour: "0.02"
    profile:
      builtin: kubeadm
    unreachableTimeout: 30m
  status:
    active:
      driftHash: 1:c68d005117088659
      identity: Static
      installKey: kubeadm@1.0/c8d4e8b3117b64ae
      params:
        kubernetesVersion: 1.34.3
      profile: kubeadm@1.0.0
      proof: Joined
      revision: sha256:717451a63ea4dcd2710f9f5d13ba3a12876aa8251dad315daba7026ef2f62c9d
      since: "2026-12-25T12:54:45Z"
    conditions:
    - lastTransitionTime: "2026-12-25T12:54:45Z"
      message: kubeadm@1.0.0 keeps the leave contract and accepts the settings
      observedGeneration: 2
      reason: Accepted
      status: "True"
      type: Accepted
    - lastTransitionTime: "2026-12-25T12:54:45Z"
      message: kubeadm@1.0.0 is active
      observedGeneration: 2
      reason: Active
      status: "True"
      type: RolledOut
    - lastTransitionTime: "2026-12-25T12:54:45Z"
      message: serving kubeadm@1.0.0
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-25T12:54:45Z"
      message: ""
      observedGeneration: 2
      reason: Reachable
      status: "True"
      type: ZonesReachable
    hosts:
      available: 2
      claimed: 1
      total: 3
      unhealthy: 0
- apiVersion: karpenter.kpssh.dev/v1alpha1
  kind: SSHHost
  metadata:
    creationTimestamp: "2026-12-25T12:54:41Z"
    finalizers:
    - karpenter.kpssh.dev/leave
    generation: 1
    labels:
      site: lab
    name: host-1
    namespace: kpssh-system
    resourceVersion: "584"
    uid: 663e3a21-4994-4baa-b23e-2ba3685a8cd6
  spec:
    address: 10.77.0.11
    port: 22
    sshKeySecretRef:
      name: pool
    user: ops
  status:
    bootID: ea3feb2d-f5d6-4ba1-b45d-bbf93765c49a
    claimRef:
      capacityType: reserved
      claimedAt: "2026-12-25T12:54:57Z"
      instanceType: amd64-2c-24g
      joinedAt: "2026-12-25T12:55:03Z"
      name: default-x4qc4
      readyAt: "2026-12-25T12:55:04Z"
      uid: 153f7db2-7465-4233-bf78-4bde0b97ce14
      zone: pool
    conditions:
    - lastTransitionTime: "2026-12-25T12:54:43Z"
      message: ""
      observedGeneration: 1
      reason: Reachable
      status: "True"
      type: Reachable
    - lastTransitionTime: "2026-12-25T12:54:43Z"
      message: the host key is pinned but was not verified; add knownHosts to the
        Secret to verify it
      observedGeneration: 1
      reason: TrustedOnFirstUse
      status: "False"
      type: HostKeyVerified
    - lastTransitionTime: "2026-12-25T12:55:03Z"
      message: serving NodeClaim default-x4qc4 as Node host-1
      observedGeneration: 1
      reason: InUse
      status: "True"
      type: Ready
    hostKeyFingerprint: SHA256:5DSSphmWGrRYJ/SieVx2Ls1pI/SM4D3UCFVDFETXMnQ
    installKey: kubeadm@1.0/c8d4e8b3117b64ae
    installedProfile: kubeadm@1.0.0
    leaveOwed: true
    machineID: 6e6c32f324c8435b9a593b253dd6e104
    nodeClass: default
    observedAddress: 10.77.0.11
    observedArch: amd64
    observedCapacity:
      cpu: "2"
      ephemeral-storage: 258019Mi
      memory: 24102Mi
    providerID: kpssh://kpssh-system/host-1/153f7db2-7465-4233-bf78-4bde0b97ce14
    revision: sha256:717451a63ea4dcd2710f9f5d13ba3a12876aa8251dad315daba7026ef2f62c9d
    state: InUse
    stateSince: "2026-12-25T12:55:03Z"
- apiVersion: karpenter.kpssh.dev/v1alpha1
  kind: SSHHost
  metadata:
    creationTimestamp: "2026-12-25T12:54:41Z"
    finalizers:
    - karpenter.kpssh.dev/leave
    generation: 1
    labels:
      site: lab
    name: host-2
    namespace: kpssh-system
    resourceVersion: "493"
    uid: 5f39021f-dd9b-4392-8d6e-9f9999d62dc9
  spec:
    address: 10.77.0.12
    port: 22
    sshKeySecretRef:
      name: pool
    user: ops
  status:
    absentKeeps:
    - /etc/kubernetes/kubelet.conf
    - /var/lib/kubelet/pki/kubelet-client-current.pem
    bootID: fec77dde-acd8-4713-b84c-35dd3d79a333
    conditions:
    - lastTransitionTime: "2026-12-25T12:54:43Z"
      message: ""
      observedGeneration: 1
      reason: Reachable
      status: "True"
      type: Reachable
    - lastTransitionTime: "2026-12-25T12:54:43Z"
      message: the host key is pinned but was not verified; add knownHosts to the
        Secret to verify it
      observedGeneration: 1
      reason: TrustedOnFirstUse
      status: "False"
      type: HostKeyVerified
    - lastTransitionTime: "2026-12-25T12:54:55Z"
      message: installed, and out of the cluster
      observedGeneration: 1
      reason: Available
      status: "True"
      type: Ready
    hostKeyFingerprint: SHA256:FFarjy+8ucqHq9gKl2PZDrryg/qXmsgj6PubHPfNsn8
    installKey: kubeadm@1.0/c8d4e8b3117b64ae
    installedProfile: kubeadm@1.0.0
    machineID: 6010a7d85c9c4ef5bd9f5c85e12d5ac7
    nodeClass: default
    observedAddress: 10.77.0.12
    observedArch: amd64
    observedCapacity:
      cpu: "2"
      ephemeral-storage: 258019Mi
      memory: 24102Mi
    revision: sha256:717451a63ea4dcd2710f9f5d13ba3a12876aa8251dad315daba7026ef2f62c9d
    state: Available
    stateSince: "2026-12-25T12:54:55Z"
- apiVersion: karpenter.kpssh.dev/v1alpha1
  kind: SSHHost
  metadata:
    creationTimestamp: "2026-12-25T12:54:42Z"
    finalizers:
    - karpenter.kpssh.dev/leave
    generation: 1
    labels:
      site: lab
    name: host-3
    namespace: kpssh-system
    resourceVersion: "502"
    uid: ebc04371-a425-43eb-a4f9-ff45b51df62a
  spec:
    address: 10.77.0.13
    port: 22
    sshKeySecretRef:
      name: pool
    user: ops
  status:
    absentKeeps:
    - /etc/kubernetes/kubelet.conf
    - /var/lib/kubelet/pki/kubelet-client-current.pem
    bootID: e006a3f1-a690-47ea-8117-abffd947966c
    conditions:
    - lastTransitionTime: "2026-12-25T12:54:44Z"
      message: ""
      observedGeneration: 1
      reason: Reachable
      status: "True"
      type: Reachable
    - lastTransitionTime: "2026-12-25T12:54:44Z"
      message: the host key is pinned but was not verified; add knownHosts to the
        Secret to verify it
      observedGeneration: 1
      reason: TrustedOnFirstUse
      status: "False"
      type: HostKeyVerified
    - lastTransitionTime: "2026-12-25T12:54:55Z"
      message: installed, and out of the cluster
      observedGeneration: 1
      reason: Available
      status: "True"
      type: Ready
    hostKeyFingerprint: SHA256:BqSd7vlJUMkAluyfL9j2AnWGaut9ERPswPjs1QgGfFY
    installKey: kubeadm@1.0/c8d4e8b3117b64ae
    installedProfile: kubeadm@1.0.0
    machineID: 207363a749cf457895970310b2859f91
    nodeClass: default
    observedAddress: 10.77.0.13
    observedArch: amd64
    observedCapacity:
      cpu: "2"
      ephemeral-storage: 258019Mi
      memory: 24102Mi
    revision: sha256:717451a63ea4dcd2710f9f5d13ba3a12876aa8251dad315daba7026ef2f62c9d
    state: Available
    stateSince: "2026-12-25T12:54:55Z"
- apiVersion: apps/v1
  data:
    operations:
    - at: profile.star:40
      op: 'sh # refuse a control plane, or another cluster''s host …'
      outcome: exit 0
      seconds: 0.061729013
    - at: profile.star:41
      op: service enabled docker
      outcome: "false"
      seconds: 0.085659446
    - at: profile.star:41
      op: service active docker
      outcome: "false"
      seconds: 0.055592537
    - at: profile.star:43
      op: service disable --now kubelet
      outcome: ok
      seconds: 0.301068355
    - at: bootstrap.star:34
      op: remove /etc/kpssh/bootstrapped
      outcome: ok
      seconds: 0.029059564
    - at: profile.star:45
      op: write /etc/modules-load.d/kpssh.conf
      outcome: changed
      seconds: 0.094812218
    - at: profile.star:45
      op: write /etc/sysctl.d/90-kpssh.conf
      outcome: changed
      seconds: 0.046860192
    - at: profile.star:45
      op: sh modprobe -a overlay br_netfilter || true; sysctl -qep /etc/sysctl.d/90-kpssh.conf
      outcome: exit 0
      seconds: 0.067624038
    - at: programs.star:51
      op: sh command -v containerd || [ -e /etc/containerd/config.toml ]
      outcome: exit 0
      seconds: 0.06896593
    - at: programs.star:54
      op: 'sh # list the programs that are missing …'
      outcome: exit 0
      seconds: 0.081867829
    - at: programs.star:57
      op: sh /usr/bin/kubeadm version --output=short 2>&1 | grep -qE -e "$PATTERN"
      outcome: exit 0
      seconds: 0.572272683
    - at: programs.star:57
      op: sh /usr/bin/kubelet --version 2>&1 | grep -qE -e "$PATTERN"
      outcome: exit 0
      seconds: 0.495560683
    - at: programs.star:73
      op: sh ls /opt/cni/bin/loopback /usr/lib/cni/loopback /usr/libexec/cni/loopback
        | grep -q .
      outcome: exit 0
      seconds: 0.060848615
    - at: programs.star:60
      op: sh systemctl cat kubelet
      outcome: exit 0
      seconds: 0.155960004
    - at: programs.star:62
      op: write /etc/systemd/system/kubelet.service.d/20-kpssh.conf
      outcome: changed
      seconds: 0.116719273
    - at: programs.star:63
      op: mkdir /etc/kubernetes/manifests
      outcome: ok
      seconds: 0.03290946
    - at: profile.star:47
      op: sh [ ! -e /etc/containerd/config.toml ] || cat /etc/containerd/config.toml
      outcome: exit 0
      seconds: 0.059698924
    - at: profile.star:47
      op: read /etc/containerd/config.toml
      outcome: ok
      seconds: 0.049937402
    - at: profile.star:47
      op: write /etc/containerd/config.toml
      outcome: unchanged
      seconds: 0.068467005
    - at: profile.star:47
      op: 'sh # remove the registry mirrors of an earlier install …'
      outcome: exit 1
      seconds: 0.037926521
    - at: profile.star:48
      op: remove /etc/systemd/system/kubelet.service.d/20-kpssh-proxy.conf
      outcome: ok
      seconds: 0.03330504
    - at: profile.star:48
      op: remove /etc/systemd/system/containerd.service.d/20-kpssh-proxy.conf
      outcome: ok
      seconds: 0.022602717
    - at: profile.star:48
      op: remove /etc/kpssh/proxy.env
      outcome: ok
      seconds: 0.013648718
    - at: profile.star:49
      op: service reload
      outcome: ok
      seconds: 0.837926138
    - at: profile.star:50
      op: service restart containerd
      outcome: ok
      seconds: 1.371574123
    - at: profile.star:50
      op: sh containerd config dump
      outcome: exit 0
      seconds: 0.343642846
    - at: profile.star:50
      op: sh ctr -n k8s.io images check -q | grep -qxF -e "$IMAGE"
      outcome: exit 0
      seconds: 0.270459212
    - at: profile.star:50
      op: sh ctr -n k8s.io images label "$IMAGE" io.cri-containerd.pinned=pinned
      outcome: exit 0
      seconds: 0.148550826
    - at: profile.star:50
      op: service disable --now containerd
      outcome: ok
      seconds: 0.211586234
    - at: profile.star:64
      op: service disable --now kubelet
      outcome: ok
      seconds: 0.139698916
    - at: profile.star:65
      op: 'sh # end the pods while containerd runs …'
      outcome: exit 0
      seconds: 0.044301554
    - at: profile.star:65
      op: service disable --now containerd
      outcome: ok
      seconds: 0.140365515
    - at: profile.star:65
      op: 'sh # kill the processes of pods …'
      outcome: exit 0
      seconds: 0.067529371
    - at: profile.star:65
      op: 'sh # unmount the volumes, roots and network namespaces of pods …'
      outcome: exit 0
      seconds: 0.109001868
    - at: profile.star:65
      op: 'sh # delete the pod network''s devices, but none that carries an SSH session
        …'
      outcome: exit 1
      seconds: 0.229546281
    - at: profile.star:65
      op: remove /var/lib/cni/networks
      outcome: ok
      seconds: 0.015759097
    - at: profile.star:65
      op: remove /run/flannel/subnet.env
      outcome: ok
      seconds: 0.021918607
    - at: bootstrap.star:59
      op: remove /run/kubeadm-join
      outcome: ok
      seconds: 0.026506284
    - at: bootstrap.star:60
      op: remove /etc/kubernetes/bootstrap-kubelet.conf
      outcome: ok
      seconds: 0.024942898
    phase: install
    profile: kubeadm@1.0.0
    revision: sha256:717451a63ea4dcd2710f9f5d13ba3a12876aa8251dad315daba7026ef2f62c9d
    seconds: 7.446979743
    started: "2026-12-25T12:54:46.970366288Z"
  kind: ControllerRevision
  metadata:
    creationTimestamp: "2026-12-25T12:54:54Z"
    labels:
      karpenter.kpssh.dev/host-uid: 5f39021f-dd9b-4392-8d6e-9f9999d62dc9
      karpenter.kpssh.dev/record: run
    name: kpssh-run-5f39021f-dd9b-4392-8d6e-9f9999d62dc9-install
    namespace: kpssh-system
    ownerReferences:
    - apiVersion: karpenter.kpssh.dev/v1alpha1
      kind: SSHHost
      name: host-2
      uid: 5f39021f-dd9b-4392-8d6e-9f9999d62dc9
    resourceVersion: "489"
    uid: c1cf6f2d-905b-400a-91d1-bf27b7e14ee8
  revision: 0
- apiVersion: apps/v1
  data:
    operations:
    - at: profile.star:40
      op: 'sh # refuse a control plane, or another cluster''s host …'
      outcome: exit 0
      seconds: 0.093207584
    - at: profile.star:41
      op: service enabled docker
      outcome: "false"
      seconds: 0.192321194
    - at: profile.star:41
      op: service active docker
      outcome: "false"
      seconds: 0.114493177
    - at: profile.star:43
      op: service disable --now kubelet
      outcome: ok
      seconds: 0.335975484
    - at: bootstrap.star:34
      op: remove /etc/kpssh/bootstrapped
      outcome: ok
      seconds: 0.044829151
    - at: profile.star:45
      op: write /etc/modules-load.d/kpssh.conf
      outcome: changed
      seconds: 0.099374448
    - at: profile.star:45
      op: write /etc/sysctl.d/90-kpssh.conf
      outcome: changed
      seconds: 0.070146308
    - at: profile.star:45
      op: sh modprobe -a overlay br_netfilter || true; sysctl -qep /etc/sysctl.d/90-kpssh.conf
      outcome: exit 0
      seconds: 0.101673541
    - at: programs.star:51
      op: sh command -v containerd || [ -e /etc/containerd/config.toml ]
      outcome: exit 0
      seconds: 0.048984328
    - at: programs.star:54
      op: 'sh # list the programs that are missing …'
      outcome: exit 0
      seconds: 0.087558851
    - at: programs.star:57
      op: sh /usr/bin/kubeadm version --output=short 2>&1 | grep -qE -e "$PATTERN"
      outcome: exit 0
      seconds: 0.533995395
    - at: programs.star:57
      op: sh /usr/bin/kubelet --version 2>&1 | grep -qE -e "$PATTERN"
      outcome: exit 0
      seconds: 0.330945038
    - at: programs.star:73
      op: sh ls /opt/cni/bin/loopback /usr/lib/cni/loopback /usr/libexec/cni/loopback
        | grep -q .
      outcome: exit 0
      seconds: 0.089214971
    - at: programs.star:60
      op: sh systemctl cat kubelet
      outcome: exit 0
      seconds: 0.213257813
    - at: programs.star:62
      op: write /etc/systemd/system/kubelet.service.d/20-kpssh.conf
      outcome: changed
      seconds: 0.112629819
    - at: programs.star:63
      op: mkdir /etc/kubernetes/manifests
      outcome: ok
      seconds: 0.02654669
    - at: profile.star:47
      op: sh [ ! -e /etc/containerd/config.toml ] || cat /etc/containerd/config.toml
      outcome: exit 0
      seconds: 0.026917363
    - at: profile.star:47
      op: read /etc/containerd/config.toml
      outcome: ok
      seconds: 0.025987954
    - at: profile.star:47
      op: write /etc/containerd/config.toml
      outcome: unchanged
      seconds: 0.041309682
    - at: profile.star:47
      op: 'sh # remove the registry mirrors of an earlier install …'
      outcome: exit 1
      seconds: 0.021501056
    - at: profile.star:48
      op: remove /etc/systemd/system/kubelet.service.d/20-kpssh-proxy.conf
      outcome: ok
      seconds: 0.019422354
    - at: profile.star:48
      op: remove /etc/systemd/system/containerd.service.d/20-kpssh-proxy.conf
      outcome: ok
      seconds: 0.012769772
    - at: profile.star:48
      op: remove /etc/kpssh/proxy.env
      outcome: ok
      seconds: 0.013923843
    - at: profile.star:49
      op: service reload
      outcome: ok
      seconds: 0.817350495
    - at: profile.star:50
      op: service restart containerd
      outcome: ok
      seconds: 1.554318292
    - at: profile.star:50
      op: sh containerd config dump
      outcome: exit 0
      seconds: 0.321133643
    - at: profile.star:50
      op: sh ctr -n k8s.io images check -q | grep -qxF -e "$IMAGE"
      outcome: exit 0
      seconds: 0.234749952
    - at: profile.star:50
      op: sh ctr -n k8s.io images label "$IMAGE" io.cri-containerd.pinned=pinned
      outcome: exit 0
      seconds: 0.165746322
    - at: profile.star:50
      op: service disable --now containerd
      outcome: ok
      seconds: 0.239619226
    - at: profile.star:64
      op: service disable --now kubelet
      outcome: ok
      seconds: 0.116376361
    - at: profile.star:65
      op: 'sh # end the pods while containerd runs …'
      outcome: exit 0
      seconds: 0.07675574
    - at: profile.star:65
      op: service disable --now containerd
      outcome: ok
      seconds: 0.129571119
    - at: profile.star:65
      op: 'sh # kill the processes of pods …'
      outcome: exit 0
      seconds: 0.16552143
    - at: profile.star:65
      op: 'sh # unmount the volumes, roots and network namespaces of pods …'
      outcome: exit 0
      seconds: 0.16343724
    - at: profile.star:65
      op: 'sh # delete the pod network''s devices, but none that carries an SSH session
        …'
      outcome: exit 1
      seconds: 0.27269154
    - at: profile.star:65
      op: remove /var/lib/cni/networks
      outcome: ok
      seconds: 0.03176648
    - at: profile.star:65
      op: remove /run/flannel/subnet.env
      outcome: ok
      seconds: 0.039394959
    - at: bootstrap.star:59
      op: remove /run/kubeadm-join
      outcome: ok
      seconds: 0.024017916
    - at: bootstrap.star:60
      op: remove /etc/kubernetes/bootstrap-kubelet.conf
      outcome: ok
      seconds: 0.040198363
    phase: install
    profile: kubeadm@1.0.0
    revision: sha256:717451a63ea4dcd2710f9f5d13ba3a12876aa8251dad315daba7026ef2f62c9d
    seconds: 7.795388951
    started: "2026-12-25T12:54:46.971490061Z"
  kind: ControllerRevision
  metadata:
    creationTimestamp: "2026-12-25T12:54:54Z"
    labels:
      karpenter.kpssh.dev/host-uid: 663e3a21-4994-4baa-b23e-2ba3685a8cd6
      karpenter.kpssh.dev/record: run
    name: kpssh-run-663e3a21-4994-4baa-b23e-2ba3685a8cd6-install
    namespace: kpssh-system
    ownerReferences:
    - apiVersion: karpenter.kpssh.dev/v1alpha1
      kind: SSHHost
      name: host-1
      uid: 663e3a21-4994-4baa-b23e-2ba3685a8cd6
    resourceVersion: "492"
    uid: b9515714-8108-4410-a051-1cc92266137e
  revision: 0
- apiVersion: apps/v1
  data:
    operations:
    - at: profile.star:54
      op: 'sh # refuse a control plane, or another cluster''s host …'
      outcome: exit 0
      seconds: 0.043702422
    - at: profile.star:55
      op: write /etc/kpssh/kubelet.env
      outcome: changed
      seconds: 0.043420293
    - at: bootstrap.star:23
      op: 'sh # see whether the kubelet''s credentials will do …'
      outcome: exit 2
      seconds: 0.028988961
    - at: profile.star:57
      op: service start containerd
      outcome: ok
      seconds: 0.384999346
    - at: bootstrap.star:38
      op: service stop kubelet
      outcome: ok
      seconds: 0.041031823
    - at: bootstrap.star:40
      op: remove /etc/kpssh/bootstrapped
      outcome: ok
      seconds: 0.011797613
    - at: bootstrap.star:40
      op: remove /etc/kubernetes/kubelet.conf
      outcome: ok
      seconds: 0.011025307
    - at: bootstrap.star:40
      op: remove /etc/kubernetes/bootstrap-kubelet.conf
      outcome: ok
      seconds: 0.019258909
    - at: bootstrap.star:40
      op: remove /var/lib/kubelet/pki/kubelet-client-current.pem
      outcome: ok
      seconds: 0.010431115
    - at: bootstrap.star:40
      op: remove /etc/kubernetes/pki/ca.crt
      outcome: ok
      seconds: 0.010616191
    - at: bootstrap.star:41
      op: write /run/kubeadm-join/discovery.yaml
      outcome: changed
      seconds: 0.028751507
    - at: bootstrap.star:42
      op: write /run/kubeadm-join/join.yaml
      outcome: changed
      seconds: 0.030160184
    - at: bootstrap.star:46
      op: write /etc/kpssh/bootstrapped
      outcome: changed
      seconds: 0.021354491
    - at: bootstrap.star:47
      op: run /usr/bin/kubeadm join --config /run/kubeadm-join/join.yaml
      outcome: exit 0
      seconds: 3.798125369
    - at: bootstrap.star:59
      op: remove /run/kubeadm-join
      outcome: ok
      seconds: 0.097311537
    - at: bootstrap.star:60
      op: remove /etc/kubernetes/bootstrap-kubelet.conf
      outcome: ok
      seconds: 0.040396864
    - at: profile.star:59
      op: service start containerd kubelet
      outcome: ok
      seconds: 0.397733041
    - at: profile.star:60
      op: service enable containerd kubelet
      outcome: ok
      seconds: 0.134339765
    - at: bootstrap.star:97
      op: 'sh # watch for the Node …'
      outcome: exit 0
      seconds: 0.237914455
    phase: join
    profile: kubeadm@1.0.0
    revision: sha256:717451a63ea4dcd2710f9f5d13ba3a12876aa8251dad315daba7026ef2f62c9d
    seconds: 5.424637791
    started: "2026-12-25T12:54:57.60970809Z"
  kind: ControllerRevision
  metadata:
    creationTimestamp: "2026-12-25T12:55:03Z"
    labels:
      karpenter.kpssh.dev/host-uid: 663e3a21-4994-4baa-b23e-2ba3685a8cd6
      karpenter.kpssh.dev/record: run
    name: kpssh-run-663e3a21-4994-4baa-b23e-2ba3685a8cd6-join
    namespace: kpssh-system
    ownerReferences:
    - apiVersion: karpenter.kpssh.dev/v1alpha1
      kind: SSHHost
      name: host-1
      uid: 663e3a21-4994-4baa-b23e-2ba3685a8cd6
    resourceVersion: "564"
    uid: cf05001c-80e0-49df-a196-e27d4c66c68c
  revision: 0
- apiVersion: apps/v1
  data:
    operations:
    - at: profile.star:40
      op: 'sh # refuse a control plane, or another cluster''s host …'
      outcome: exit 0
      seconds: 0.083046415
    - at: profile.star:41
      op: service enabled docker
      outcome: "false"
      seconds: 0.147830858
    - at: profile.star:41
      op: service active docker
      outcome: "false"
      seconds: 0.098500621
    - at: profile.star:43
      op: service disable --now kubelet
      outcome: ok
      seconds: 0.13300699
    - at: bootstrap.star:34
      op: remove /etc/kpssh/bootstrapped
      outcome: ok
      seconds: 0.019283584
    - at: profile.star:45
      op: write /etc/modules-load.d/kpssh.conf
      outcome: changed
      seconds: 0.060677515
    - at: profile.star:45
      op: write /etc/sysctl.d/90-kpssh.conf
      outcome: changed
      seconds: 0.082384346
    - at: profile.star:45
      op: sh modprobe -a overlay br_netfilter || true; sysctl -qep /etc/sysctl.d/90-kpssh.conf
      outcome: exit 0
      seconds: 0.161064177
    - at: programs.star:51
      op: sh command -v containerd || [ -e /etc/containerd/config.toml ]
      outcome: exit 0
      seconds: 0.070742475
    - at: programs.star:54
      op: 'sh # list the programs that are missing …'
      outcome: exit 0
      seconds: 0.09140469
    - at: programs.star:57
      op: sh /usr/bin/kubeadm version --output=short 2>&1 | grep -qE -e "$PATTERN"
      outcome: exit 0
      seconds: 0.461937087
    - at: programs.star:57
      op: sh /usr/bin/kubelet --version 2>&1 | grep -qE -e "$PATTERN"
      outcome: exit 0
      seconds: 0.8901924
    - at: programs.star:73
      op: sh ls /opt/cni/bin/loopback /usr/lib/cni/loopback /usr/libexec/cni/loopback
        | grep -q .
      outcome: exit 0
      seconds: 0.062135393
    - at: programs.star:60
      op: sh systemctl cat kubelet
      outcome: exit 0
      seconds: 0.171500592
    - at: programs.star:62
      op: write /etc/systemd/system/kubelet.service.d/20-kpssh.conf
      outcome: changed
      seconds: 0.050345927
    - at: programs.star:63
      op: mkdir /etc/kubernetes/manifests
      outcome: ok
      seconds: 0.027563122
    - at: profile.star:47
      op: sh [ ! -e /etc/containerd/config.toml ] || cat /etc/containerd/config.toml
      outcome: exit 0
      seconds: 0.05255405
    - at: profile.star:47
      op: read /etc/containerd/config.toml
      outcome: ok
      seconds: 0.031037375
    - at: profile.star:47
      op: write /etc/containerd/config.toml
      outcome: unchanged
      seconds: 0.110328141
    - at: profile.star:47
      op: 'sh # remove the registry mirrors of an earlier install …'
      outcome: exit 1
      seconds: 0.100893801
    - at: profile.star:48
      op: remove /etc/systemd/system/kubelet.service.d/20-kpssh-proxy.conf
      outcome: ok
      seconds: 0.029909144
    - at: profile.star:48
      op: remove /etc/systemd/system/containerd.service.d/20-kpssh-proxy.conf
      outcome: ok
      seconds: 0.031749508
    - at: profile.star:48
      op: remove /etc/kpssh/proxy.env
      outcome: ok
      seconds: 0.020129218
    - at: profile.star:49
      op: service reload
      outcome: ok
      seconds: 0.90738427
    - at: profile.star:50
      op: service restart containerd
      outcome: ok
      seconds: 1.5000203380000001
    - at: profile.star:50
      op: sh containerd config dump
      outcome: exit 0
      seconds: 0.230819475
    - at: profile.star:50
      op: sh ctr -n k8s.io images check -q | grep -qxF -e "$IMAGE"
      outcome: exit 0
      seconds: 0.269751537
    - at: profile.star:50
      op: sh ctr -n k8s.io images label "$IMAGE" io.cri-containerd.pinned=pinned
      outcome: exit 0
      seconds: 0.130986188
    - at: profile.star:50
      op: service disable --now containerd
      outcome: ok
      seconds: 0.254720783
    - at: profile.star:64
      op: service disable --now kubelet
      outcome: ok
      seconds: 0.257942573
    - at: profile.star:65
      op: 'sh # end the pods while containerd runs …'
      outcome: exit 0
      seconds: 0.1082815
    - at: profile.star:65
      op: service disable --now containerd
      outcome: ok
      seconds: 0.16880106
    - at: profile.star:65
      op: 'sh # kill the processes of pods …'
      outcome: exit 0
      seconds: 0.148204126
    - at: profile.star:65
      op: 'sh # unmount the volumes, roots and network namespaces of pods …'
      outcome: exit 0
      seconds: 0.076891234
    - at: profile.star:65
      op: 'sh # delete the pod network''s devices, but none that carries an SSH session
        …'
      outcome: exit 1
      seconds: 0.211600652
    - at: profile.star:65
      op: remove /var/lib/cni/networks
      outcome: ok
      seconds: 0.036545696
    - at: profile.star:65
      op: remove /run/flannel/subnet.env
      outcome: ok
      seconds: 0.017953535
    - at: bootstrap.star:59
      op: remove /run/kubeadm-join
      outcome: ok
      seconds: 0.023869349
    - at: bootstrap.star:60
      op: remove /etc/kubernetes/bootstrap-kubelet.conf
      outcome: ok
      seconds: 0.018646272
    phase: install
    profile: kubeadm@1.0.0
    revision: sha256:717451a63ea4dcd2710f9f5d13ba3a12876aa8251dad315daba7026ef2f62c9d
    seconds: 7.9944830620000005
    started: "2026-12-25T12:54:47.132632205Z"
  kind: ControllerRevision
  metadata:
    creationTimestamp: "2026-12-25T12:54:55Z"
    labels:
      karpenter.kpssh.dev/host-uid: ebc04371-a425-43eb-a4f9-ff45b51df62a
      karpenter.kpssh.dev/record: run
    name: kpssh-run-ebc04371-a425-43eb-a4f9-ff45b51df62a-install
    namespace: kpssh-system
    ownerReferences:
    - apiVersion: karpenter.kpssh.dev/v1alpha1
      kind: SSHHost
      name: host-3
      uid: ebc04371-a425-43eb-a4f9-ff45b51df62a
    resourceVersion: "496"
    uid: bdfeb863-3bcd-427d-a8df-b44e7ddf9615
  revision: 0
- apiVersion: apps/v1
  data:
    entry: profile.star
    files:
      bootstrap.star: |
        """Gets the kubelet its credentials with kubeadm join, and tells when the old ones will do."""

        load("@kpssh//agent.star", "fail_with_journal")
        load("@kpssh//kubelet.star", "minor")

        KUBECONFIG = "/etc/kubernetes/kubelet.conf"
        CERTIFICATE = "/var/lib/kubelet/pki/kubelet-client-current.pem"

        _CA = "/etc/kubernetes/pki/ca.crt"
        _BOOTSTRAP_KUBECONFIG = "/etc/kubernetes/bootstrap-kubelet.conf"
        _CONFIGS = "/run/kubeadm-join"

        # Holds the _identity of the last bootstrap, unless that failed.
        _STAMP = "/etc/kpssh/bootstrapped"

        BOOTSTRAP_PATHS = [KUBECONFIG, "/var/lib/kubelet/pki", _CA, _BOOTSTRAP_KUBECONFIG, _CONFIGS]

        def _identity(ctx):
            return sha256(json.encode([ctx.cluster.endpoint, ctx.cluster.ca, ctx.node.name]))

        def is_warm(host, ctx):
            """Reports whether the kubelet has credentials for this name and cluster that last ten more minutes."""
            return host.sh("""# see whether the kubelet's credentials will do
        grep -qxF "$IDENTITY" %s
        test -s %s
        openssl x509 -noout -checkend 600 -in %s
        """ % (_STAMP, KUBECONFIG, CERTIFICATE), env = {
                "IDENTITY": _identity(ctx),
                "SSL_CERT_FILE": "/dev/null",  # Most of openssl's time would go to loading the system's CAs.
            }, check = False).ok

        def start_cold(host):
            """Makes the next join a bootstrap, which also fetches the cluster's kubelet config afresh."""
            host.remove(_STAMP)

        def bootstrap(host, ctx):
            """Runs kubeadm join, which refuses what an earlier one has left."""
            host.service.stop("kubelet")
            for path in [_STAMP, KUBECONFIG, _BOOTSTRAP_KUBECONFIG, CERTIFICATE, _CA]:
                host.remove(path)
            host.write(_CONFIGS + "/discovery.yaml", yaml.encode(_discovery(ctx)), mode = 0o600)
            host.write(_CONFIGS + "/join.yaml", yaml.encode(join_configuration(ctx)), mode = 0o600)

            # Ahead of kubeadm, so that a join cut off once the kubelet has its certificate
            # goes on warm. kubeadm would refuse a second try, since the Node is Ready.
            host.write(_STAMP, _identity(ctx) + "\n")
            result = host.run("/usr/bin/kubeadm", "join", "--config", _CONFIGS + "/join.yaml", check = False)
            forget_token(host)
            if not result.ok:
                start_cold(host)
                errors = [line.strip() for line in result.stderr.splitlines() if not regex.find(r"^W\d{4} |\[WARNING|stack trace|^\s*$", line)]
                message = "kubeadm join: " + "\n".join(errors)
                if "[kubelet-start]" in result.stdout:
                    fail_with_journal(host, "kubelet", message)
                fail(message)

        def forget_token(host):
            """Removes the files that hold a bootstrap token."""
            host.remove(_CONFIGS)
            host.remove(_BOOTSTRAP_KUBECONFIG)

        # kubeadm asks for cluster-info even so. It waits for one that is missing, and
        # prefers one that is there to this file. As the token it is refused, and goes on.
        def _discovery(ctx):
            return {
                "apiVersion": "v1",
                "kind": "Config",
                "clusters": [{"name": "cluster", "cluster": {"server": ctx.cluster.endpoint, "certificate-authority-data": base64.encode(ctx.cluster.ca)}}],
                "users": [{"name": "token", "user": {"token": ctx.bootstrap_token}}],
                "contexts": [{"name": "join", "context": {"cluster": "cluster", "user": "token"}}],
                "current-context": "join",
            }

        def join_configuration(ctx):
            """Returns the JoinConfiguration. The claim's flags are not in it, since they change at every join."""
            config = {
                "apiVersion": "kubeadm.k8s.io/v1beta4",
                "kind": "JoinConfiguration",
                "discovery": {"file": {"kubeConfigPath": _CONFIGS + "/discovery.yaml"}, "tlsBootstrapToken": ctx.bootstrap_token},
                "nodeRegistration": {
                    "name": ctx.node.name,
                    "criSocket": "unix:///run/containerd/containerd.sock",
                    "ignorePreflightErrors": ctx.params["ignorePreflightErrors"],
                },
            }
            if minor(ctx.params["kubernetesVersion"]) >= 31:
                config["timeouts"] = {"discovery": "30s", "kubeletHealthCheck": "40s", "tlsBootstrap": "1m"}
            else:
                config["apiVersion"] = "kubeadm.k8s.io/v1beta3"
                config["discovery"]["timeout"] = "30s"
            return config

        def registered(host, ctx):
            """Reports whether the Node exists, or appears within three seconds. It asks as the kubelet."""

            # Only a write to /dev/full ends curl at the first event; 23 is its word for that.
            return host.sh("""# watch for the Node
        curl -fsSNg --noproxy '*' --max-time 5 --cacert %s --cert %s -o /dev/full "$URL" 2>&1 | grep -qF '(23)'
        """ % (_CA, CERTIFICATE), env = {
                "URL": "%s/api/v1/nodes?watch=1&resourceVersion=0&timeoutSeconds=3&fieldSelector=metadata.name=%s" % (ctx.cluster.endpoint, ctx.node.name),
            }, check = False).ok
      profile.star: |
        """Joins hosts to a cluster that kubeadm made."""

        load("@kpssh//agent.star", "await_join", "membership")
        load("@kpssh//containerd.star", "CONTAINERD_PATHS", "configure_containerd", "forget_mirrors", "pull_images", "refuse_docker")
        load("@kpssh//images.star", "IMAGE_PARAMS", "validate_images")
        load("@kpssh//kubelet.star", "FLAGS_FILE", "KUBELET_DROP_IN", "check_cgroups", "check_skew", "flags", "validate_kubelet", "write_flags")
        load("@kpssh//machine.star", "MACHINE_PATHS", "forget_machine", "prepare_kernel", "refuse_control_plane", "refuse_foreign")
        load("@kpssh//outbound.star", "OUTBOUND_PARAMS", "OUTBOUND_SECRETS", "forget_proxy", "proxy_drop_in", "set_proxy", "validate_outbound")
        load("@kpssh//pods.star", "POD_PATHS", "stop_containerd")
        load("bootstrap.star", "BOOTSTRAP_PATHS", "CERTIFICATE", "KUBECONFIG", "bootstrap", "forget_token", "is_warm", "registered", "start_cold")
        load("programs.star", "PROGRAM_PATHS", "install_programs", "validate_version")

        UNITS = ["kubelet", "containerd"]

        # A profile that extends this one can begin with profile(**DECLARATION | {…}).
        DECLARATION = dict(
            name = "kubeadm",
            version = "1.0.0",
            units = UNITS,
            keeps = ["/usr/bin/kubelet", "/usr/bin/kubeadm", KUBELET_DROP_IN, KUBECONFIG, CERTIFICATE],
            commands = ["kubeadm", "sh"],
            paths = MACHINE_PATHS + CONTAINERD_PATHS + POD_PATHS + PROGRAM_PATHS + BOOTSTRAP_PATHS + [KUBELET_DROP_IN, proxy_drop_in("kubelet")],
            params = IMAGE_PARAMS | OUTBOUND_PARAMS | {
                "kubernetesVersion": param("string", required = True, doc = "The version of the kubelet and kubeadm, such as 1.34.3."),
                "ignorePreflightErrors": param("list", doc = "Checks of kubeadm join that may fail, such as SystemVerification."),
            },
            secrets = OUTBOUND_SECRETS,
            timeouts = {"join": "8m"},  # Before 1.31, kubeadm itself waits five minutes for a certificate.
        )

        profile(**DECLARATION)

        def validate(ctx):
            validate_version(ctx)
            validate_kubelet(ctx, ctx.params["kubernetesVersion"])
            validate_outbound(ctx)
            validate_images(ctx)

        def install(host, ctx):
            refuse_foreign(host, ctx)
            refuse_docker(host)
            check_cgroups(host, ctx, ctx.params["kubernetesVersion"])
            host.service.disable("kubelet", now = True)  # Its package switches it on.
            start_cold(host)
            prepare_kernel(host)
            install_programs(host, ctx)
            configure_containerd(host, ctx)
            set_proxy(host, ctx, UNITS)
            host.service.reload()
            pull_images(host, ctx)

        def join(host, ctx):
            check_skew(ctx, ctx.params["kubernetesVersion"])
            refuse_foreign(host, ctx)
            write_flags(host, "KPSSH_KUBELET_ARGS", flags(ctx) | {"hostname-override": ctx.node.name})
            if not is_warm(host, ctx):
                host.service.start("containerd")
                bootstrap(host, ctx)
            host.service.start("containerd", "kubelet")
            host.service.enable("containerd", "kubelet")  # While the kubelet boots.
            await_join(host, "kubelet", lambda: registered(host, ctx))

        def leave(host):
            host.service.disable("kubelet", now = True)
            stop_containerd(host)
            forget_token(host)

        def zombie_check(host):
            return membership(host, "kubelet", evidence = [KUBECONFIG, FLAGS_FILE])

        def uninstall(host):
            refuse_control_plane(host)
            leave(host)
            if host.exists("/usr/bin/kubeadm"):
                host.run("/usr/bin/kubeadm", "reset", "--force", "--skip-phases=remove-etcd-member")
            forget_mirrors(host)
            forget_proxy(host, UNITS)
            forget_machine(host)
            host.remove(KUBELET_DROP_IN)
            host.service.reload()
      programs.star: |
        """Installs kubeadm, the kubelet and what they need, unless the host has them."""

        load("@kpssh//containerd.star", "CONTAINERD_CONFIG")
        load("@kpssh//kubelet.star", "minor", "write_drop_in")
        load("@kpssh//machine.star", "install_packages")
        load("@kpssh//outbound.star", "arch", "download", "has_version")

        _CNI_VERSION = "v1.8.0"
        _ARCHIVE = "/var/cache/kpssh-kubeadm.tgz"
        _UNIT = "/etc/systemd/system/kubelet.service"
        _STATIC_PODS = "/etc/kubernetes/manifests"

        PROGRAM_PATHS = ["/usr/bin/kubeadm", "/usr/bin/kubelet", _ARCHIVE, _UNIT, _STATIC_PODS]

        _UNIT_TEXT = """\
        [Unit]
        Description=Kubernetes node agent
        Wants=network-online.target
        After=network-online.target

        [Service]
        ExecStart=/usr/bin/kubelet
        Restart=always

        [Install]
        WantedBy=multi-user.target
        """

        # The claim's flags come last and win. The site's KUBELET_EXTRA_ARGS still apply.
        _COMMAND = """\
        EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
        EnvironmentFile=-/etc/default/kubelet
        EnvironmentFile=-/etc/sysconfig/kubelet
        ExecStart=
        ExecStart=/usr/bin/kubelet --config=/var/lib/kubelet/config.yaml \\
          --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf \\
          $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS $KPSSH_KUBELET_ARGS
        """

        def validate_version(ctx):
            version = ctx.params["kubernetesVersion"]
            if not regex.find(r"^v?1\.\d+\.\d+(-[a-z]+\.\d+)?$", version):
                fail("params.kubernetesVersion must be a whole version, such as 1.34.3, not %r" % version)
            if minor(version) < 24:
                fail("params.kubernetesVersion must be 1.24 or later, not", version)
            if ctx.cluster.version and minor(version) < minor(ctx.cluster.version):
                warn("kubeadm supports joining only a cluster of its own minor version; %s is behind %s" % (version, ctx.cluster.version))

        def install_programs(host, ctx):
            version = ctx.params["kubernetesVersion"].removeprefix("v")
            if not host.sh("command -v containerd || [ -e %s ]" % CONTAINERD_CONFIG, check = False):
                # Debian's own file would hide /opt/cni/bin, where pod networks put their plugins.
                host.write(CONTAINERD_CONFIG, "version = 2\n")
            install_packages(host, ctx, ["containerd", "conntrack", "curl", "ip", "iptables", "openssl", "tar"])
            _check_containerd(host, version)
            for name, command in [("kubeadm", "/usr/bin/kubeadm version --output=short"), ("kubelet", "/usr/bin/kubelet --version")]:
                if not has_version(host, command, version):
                    download(host, ctx, "https://dl.k8s.io/release/v%s/bin/linux/%s/%s" % (version, arch(host), name), "/usr/bin/" + name)
            _install_helpers(host, ctx, version)
            if not host.sh("systemctl cat kubelet", check = False):
                host.write(_UNIT, _UNIT_TEXT)
            write_drop_in(host, _COMMAND)
            host.mkdir(_STATIC_PODS)  # The kubelet would log its absence every second.

        def _check_containerd(host, version):
            if minor(version) < 35 or not host.sh("containerd --version | grep -qE ' v?1[.]'", check = False):
                return
            if minor(version) >= 38:
                fail("the host has containerd 1, which kubelet %s cannot use; install containerd 2" % version)
            warn("the host has containerd 1, which Kubernetes supports only up to 1.35; install containerd 2")

        def _install_helpers(host, ctx, version):
            if not host.sh("ls /opt/cni/bin/loopback /usr/lib/cni/loopback /usr/libexec/cni/loopback | grep -q .", check = False):
                release = "containernetworking/plugins/releases/download/{0}/cni-plugins-linux-{1}-{0}.tgz"
                _unpack(host, ctx, release.format(_CNI_VERSION, arch(host)), "/opt/cni/bin")

            # Later versions of kubeadm speak CRI themselves.
            if minor(version) < 31 and not host.sh("command -v crictl", check = False):
                release = "kubernetes-sigs/cri-tools/releases/download/v1.{0}.0/crictl-v1.{0}.0-linux-{1}.tar.gz"
                _unpack(host, ctx, release.format(minor(version), arch(host)), "/usr/bin")

        def _unpack(host, ctx, release, folder):
            download(host, ctx, "https://github.com/" + release, _ARCHIVE, mode = 0o600)
            host.sh("mkdir -p {0} && tar -xzf {1} --no-same-owner --no-overwrite-dir -C {0}".format(folder, _ARCHIVE))
            host.remove(_ARCHIVE)
    format: 1
    library:
      agent.star: |
        """Watches a node agent: whether it is on, and whether its join works."""

        _JOURNAL_LINES = 6

        def membership(host, unit, evidence = []):
            """Returns why a host is a member, or None. It suits zombie_check.

            Packages switch some agents on before they have a cluster. For those,
            evidence lists files of which a member has at least one.
            """
            state = "running" if host.service.active(unit) else "enabled" if host.service.enabled(unit) else None
            if not state:
                return None
            for path in evidence:
                if host.exists(path):
                    return "%s is %s, and %s exists" % (unit, state, path)
            return None if evidence else "%s is %s" % (unit, state)

        def await_join(host, unit, joined, timeout = "2m", hopeless = None):
            """Waits until joined() is true, or fails with the cause from the unit's journal.

            It does not wait out an agent that keeps exiting, or that has logged what
            the pattern hopeless matches.
            """

            def check():
                if joined():
                    return True
                if host.sh('[ "$(systemctl show --value -p NRestarts "$UNIT")" -ge 3 ] 2>/dev/null', env = {"UNIT": unit}, check = False):
                    fail_with_journal(host, unit, unit + " keeps exiting")
                if hopeless and has_logged(host, unit, hopeless):
                    fail_with_journal(host, unit, unit + " was turned away")
                return False

            if not host.wait(check, timeout = timeout, check = False):
                fail_with_journal(host, unit, "the node did not register within %s" % timeout)

        def has_logged(host, unit, pattern):
            """Reports whether a unit has logged a match of an extended regular expression since it last started."""
            return host.sh("""# search the journal
        journalctl --quiet --output=cat "_SYSTEMD_INVOCATION_ID=$(systemctl show --value -p InvocationID "$UNIT")" | grep -qE -e "$PATTERN"
        """, env = {"UNIT": unit, "PATTERN": pattern}, check = False).ok

        def fail_with_journal(host, unit, message):
            """Fails with message and the last errors that a unit has logged."""
            journal = host.sh("""# read the journal
        journalctl --boot --quiet --output=cat --lines=300 --unit "$UNIT"
        """, env = {"UNIT": unit}, check = False).stdout.splitlines()
            errors = [line for line in journal if regex.find(r"^[EF]\d{4} |(?i:error|fatal)|Waiting to retrieve", line)]

            # Lines that differ only in their digits, such as times, say the same thing.
            distinct = {}
            for line in errors or journal:
                key = "".join([c for c in line.elems() if not c.isdigit()])
                distinct.pop(key, None)
                distinct[key] = line
            fail("%s; the journal of %s ends:\n%s" % (message, unit, "\n".join(distinct.values()[-_JOURNAL_LINES:])))
      containerd.star: |
        """Sets containerd up for a kubelet, and keeps the rest of a site's settings."""

        load("@kpssh//images.star", "qualified")
        load("@kpssh//outbound.star", "proxy_drop_in", "proxy_env")

        CONTAINERD_CONFIG = "/etc/containerd/config.toml"

        _REGISTRIES = "/etc/containerd/certs.d"
        _LOGIN = "/run/containerd-login"
        _OURS = "# Written by kpssh from params.registryMirrors."

        # What this file changes. Add it to a profile's paths.
        CONTAINERD_PATHS = ["/etc/containerd", _LOGIN, proxy_drop_in("containerd")]

        def refuse_docker(host):
            """Fails if Docker uses containerd, which leave stops and Docker would start again."""
            if host.service.enabled("docker") or host.service.active("docker"):
                fail("the host is left untouched: Docker shares its containerd, which every leave stops; " +
                     "run systemctl disable --now docker.socket docker")

        def configure_containerd(host, ctx):
            """Turns CRI on, selects the systemd cgroup driver, and sets params.registryMirrors."""
            config = toml.decode(host.sh("[ ! -e {0} ] || cat {0}".format(CONTAINERD_CONFIG)).stdout)
            plugins = config.get("plugins", {})
            if [name for name in plugins if not name.startswith("io.containerd.")]:
                fail(CONTAINERD_CONFIG, "is in containerd's first format; rewrite it with version = 2 or later")
            version = max(config.get("version", 2), 2)
            runtime, images = ["io.containerd.grpc.v1.cri"] * 2 if version == 2 else ["io.containerd.cri.v1.runtime", "io.containerd.cri.v1.images"]

            runc = _lookup(plugins, runtime, "containerd", "runtimes", "runc")
            changes = {"version": version, "plugins": {runtime: {"containerd": {"runtimes": {"runc": {
                "runtime_type": runc.get("runtime_type") or "io.containerd.runc.v2",
                "options": {"SystemdCgroup": True},
            }}}}}}
            if "disabled_plugins" in config:
                changes["disabled_plugins"] = [name for name in config["disabled_plugins"] if "cri" not in name.split(".")]
            if ctx.params.get("registryMirrors"):
                changes["plugins"].setdefault(images, {})["registry"] = {"config_path": _config_path(_lookup(plugins, images, "registry"))}
            host.patch(CONTAINERD_CONFIG, changes)
            _write_mirrors(host, ctx.params.get("registryMirrors", {}))

        def _lookup(table, *keys):
            for key in keys:
                table = table.get(key, {})
            return table

        def _config_path(registry):
            if registry.get("mirrors"):
                fail(CONTAINERD_CONFIG, "has registry.mirrors, which containerd refuses beside params.registryMirrors; drop one of them")
            folders = [folder for folder in registry.get("config_path", "").split(":") if folder]
            return ":".join(folders if _REGISTRIES in folders else [_REGISTRIES] + folders)

        def _write_mirrors(host, mirrors):
            forget_mirrors(host)
            for registry, urls in mirrors.items():
                # toml.encode would sort the mirrors, and containerd tries them in order.
                hosts = ['[host.%s]\ncapabilities = ["pull", "resolve"]\n' % json.encode(url) for url in urls]
                host.write("%s/%s/hosts.toml" % (_REGISTRIES, registry), "\n".join([_OURS] + hosts))

        def forget_mirrors(host):
            """Removes the mirrors that configure_containerd set, and none of the site's."""
            host.sh("""# remove the registry mirrors of an earlier install
        find %s -name hosts.toml -exec grep -qxF -e "$OURS" {} ';' -delete
        """ % _REGISTRIES, env = {"OURS": _OURS}, check = False)

        def pull_images(host, ctx, login = lambda image: None):
            """Starts containerd to pull the sandbox image and params.images, then switches it off.

            Images that the host has are skipped. login(image) may return user:password.
            """
            host.service.restart("containerd")
            sandbox = regex.find(r"""(?m)^\s*sandbox(?:_image)? = ["'](.+)["']""", host.sh("containerd config dump").stdout)
            if sandbox:
                _pull_sandbox(host, ctx, qualified(sandbox[1]), login)
            for image in ctx.params.get("images", []):
                result = _pull(host, ctx, qualified(image), login)
                if not result.ok:
                    fail("cannot pull %s of params.images: %s" % (image, result.stderr.strip()))
            host.service.disable("containerd", now = True)

        def _pull_sandbox(host, ctx, image, login):
            result = _pull(host, ctx, image, login)
            if result.ok:
                # The label keeps the kubelet's garbage collector away.
                host.sh('ctr -n k8s.io images label "$IMAGE" io.cri-containerd.pinned=pinned', env = {"IMAGE": image})
            elif login(image):
                fail("cannot pull the sandbox image %s, without which no pod starts: %s" % (image, result.stderr.strip()))
            else:
                # containerd tries again for the first pod, with credentials that ctr does not read.
                warn("cannot pull the sandbox image %s ahead of demand: %s" % (image, result.stderr.strip()))

        def _pull(host, ctx, image, login):
            env = proxy_env(ctx) | {"IMAGE": image, "HOSTS": _REGISTRIES}
            result = host.sh('ctr -n k8s.io images check -q | grep -qxF -e "$IMAGE"', env = env, check = False)
            if result.ok:
                return result

            # ctr takes a password only where ps shows it, but it takes a header from a file.
            credentials = login(image)
            if credentials:
                header = {"header": {"Authorization": "Basic " + base64.encode(credentials)}, "host": {}}
                host.write("%s/%s/hosts.toml" % (_LOGIN, image.split("/")[0]), toml.encode(header), mode = 0o600)
                env["HOSTS"] = _LOGIN
            result = host.sh('ctr -n k8s.io images pull --hosts-dir "$HOSTS" "$IMAGE" >/dev/null', env = env, check = False)
            host.remove(_LOGIN)
            return result
      images.star: |
        """The params that say where images come from, and which to pull ahead of demand."""

        load("@kpssh//outbound.star", "check_url")

        IMAGE_PARAMS = {
            "registryMirrors": param("dict", doc = "For each registry, such as docker.io, a list of the URLs of its mirrors."),
            "images": param("list", doc = "Images to pull ahead of demand."),
        }

        def validate_images(ctx):
            """Checks IMAGE_PARAMS."""
            for registry, urls in ctx.params["registryMirrors"].items():
                if not regex.find(r"^[a-z0-9][-a-z0-9.]*(:\d+)?$", registry):
                    fail("params.registryMirrors: %r must be a registry's bare name, such as docker.io" % registry)
                if type(urls) != "list":
                    fail('params.registryMirrors: %s must have a list, such as ["https://mirror.example.com"]' % registry)
                for url in urls:
                    check_url("params.registryMirrors: each mirror of " + registry, url)
            for image in ctx.params["images"]:
                if type(image) != "string" or not regex.find(r"^[a-z0-9][-\w.:/]*(@sha256:[0-9a-f]{64})?$", image):
                    fail("params.images: %r must name an image, such as registry.k8s.io/pause:3.10" % image)

        def qualified(image):
            """Returns an image's name in full, as a kubelet reads it: nginx is docker.io/library/nginx:latest."""
            first, slash, _ = image.partition("/")
            if not slash or not regex.find("[.:]|^localhost$", first):
                image = "docker.io/" + image
            if image.startswith("docker.io/") and image.count("/") == 1:
                image = image.replace("/", "/library/")
            return image if ":" in image.split("/")[-1] else image + ":latest"
      kubelet.star: |
        """Tells a kubelet about the claim that it serves, and checks a class's settings against its version."""

        load("@kpssh//kubelet_flags.star", "DEPRECATED", "REMOVED")

        # Where write_flags puts the flags. A unit reads it through KUBELET_DROP_IN.
        FLAGS_FILE = "/etc/kpssh/kubelet.env"

        KUBELET_DROP_IN = "/etc/systemd/system/kubelet.service.d/20-kpssh.conf"

        def flags(ctx):
            """Returns the kubelet's flags for this claim, as a dict, without their dashes."""
            node = ctx.node
            labels = [node.extra_args.get("node-labels")] + _pairs(node.labels)
            ours = {
                "provider-id": node.provider_id,
                "node-ip": node.address,
                "node-labels": ",".join([label for label in labels if label]),
                "register-with-taints": ",".join(node.taints),
                "max-pods": str(node.max_pods or ""),
                "kube-reserved": ",".join(_pairs(node.kube_reserved)),
            }
            return node.extra_args | {name: value for name, value in ours.items() if value}

        def _pairs(mapping):
            return ["%s=%s" % pair for pair in sorted(mapping.items())]

        def write_flags(host, variable, flags, path = FLAGS_FILE):
            """Writes flags to a systemd environment file, for a command line that has $variable."""

            # systemd unquotes twice: when it reads the file, and when it splits the variable.
            words = [_escape("--%s=%s" % flag, "\\ \t\"'") for flag in flags.items()]
            return host.write(path, '%s="%s"\n' % (variable, _escape(" ".join(words), "\\\"$`")))

        def _escape(text, specials):
            for special in specials.elems():
                text = text.replace(special, "\\" + special)
            return text

        def write_drop_in(host, service = ""):
            """Makes the kubelet's unit read FLAGS_FILE, so that a join needs no reload. service adds to [Service]."""
            host.write(KUBELET_DROP_IN, """\
        [Unit]
        After=containerd.service
        StartLimitIntervalSec=0

        [Service]
        RestartSec=1
        EnvironmentFile=-%s
        %s""" % (FLAGS_FILE, service))

        def minor(version):
            """Returns 34 for 1.34.3."""
            return (semver.parse(version) or fail("%r is not a Kubernetes version, such as 1.34.3" % version))[1]

        def check_skew(ctx, version):
            """Fails unless the API server supports a kubelet of this version."""
            if not ctx.cluster.version:
                return
            behind = minor(ctx.cluster.version) - minor(version)
            allowed = 3 if minor(version) >= 25 else 2
            if behind < 0:
                fail("kubelet %s is newer than the API server, %s; upgrade the control plane first" % (version, ctx.cluster.version))
            if behind > allowed:
                fail("kubelet %s is more than %d minor versions behind the API server, %s; use 1.%d or later" %
                     (version, allowed, ctx.cluster.version, minor(ctx.cluster.version) - allowed))

        def check_cgroups(host, ctx, version):
            """Fails on a host whose cgroups a kubelet of this version refuses."""
            if minor(version) >= 35 and host.facts.cgroup == 1 and ctx.node.extra_args.get("fail-cgroupv1") != "false":
                fail('the host has cgroup v1, which kubelet %s refuses; boot it with v2, or set kubelet.extraArgs fail-cgroupv1: "false"' % version)

        def validate_kubelet(ctx, version):
            """Checks the version against the API server's, and kubelet.extraArgs against the version."""
            check_skew(ctx, version)
            problems = []
            for name, value in sorted(ctx.node.extra_args.items()):
                gone, advice = REMOVED.get("docker" if name.startswith("docker-") else name, (None, None))
                if not regex.find("^[a-z][-a-z0-9_]*$", name):
                    problems.append("%r is not a flag's name; write its value after the colon" % name)
                elif regex.find(r"[\x00-\x1f]", value):
                    problems.append("the value of %s must be one line" % name)
                elif gone and minor(version) >= gone:
                    problems.append("kubelet 1.%d removed %s; %s" % (gone, name, advice))
                elif gone:
                    warn("kubelet.extraArgs: %s works in %s, but kubelet 1.%d removed it; %s" % (name, version, gone, advice))
                elif name in DEPRECATED:
                    warn("kubelet.extraArgs: %s is deprecated; %s" % (name, DEPRECATED[name]))
            for label in ctx.node.extra_args.get("node-labels", "").split(","):
                if not _may_set(label.split("=")[0]):
                    problems.append("a kubelet may not set the label %s; put it in the NodePool's template" % label)
            if problems:
                fail("kubelet.extraArgs:", "; ".join(problems))

        def _may_set(key):
            return not regex.find(r"(^|\.)(kubernetes|k8s)\.io/", key) or regex.find(
                r"(^|\.)(kubelet|node)\.kubernetes\.io/|^kubernetes\.io/(hostname|os|arch)$|^beta\.kubernetes\.io/(os|arch|instance-type)$|" +
                r"^(topology|failure-domain\.beta)\.kubernetes\.io/(region|zone)$",
                key,
            )
      kubelet_flags.star: |
        """The kubelet's flags that are gone or going. A kubelet exits on a flag that it does not know."""

        def _removed(minor, advice, names):
            return {name: (minor, advice) for name in names.split()}

        # For each flag, the first minor version without it, and what to do instead.
        REMOVED = (
            _removed(24, "set the CNI folders in containerd's config", "network-plugin network-plugin-mtu cni-bin-dir cni-conf-dir cni-cache-dir") |
            _removed(24, "drop it, since it served only Docker", "docker image-pull-progress-deadline non-masquerade-cidr") |
            _removed(24, "drop it", "dynamic-config-dir experimental-check-node-capabilities-before-mount experimental-logging-sanitization") |
            _removed(25, "use kernel-memcg-notification", "experimental-kernel-memcg-notification") |
            _removed(26, "drop it, and read the journal", """
                add-dir-header alsologtostderr log-backtrace-at log-dir log-file log-file-max-size
                logtostderr one-output skip-headers skip-log-headers stderrthreshold""") |
            _removed(27, "drop it, since every runtime is remote; container-runtime-endpoint names another socket", "container-runtime") |
            _removed(27, "drop it", "master-service-namespace") |
            _removed(30, "use image-credential-provider-config", "azure-container-registry-config") |
            _removed(31, "drop it", "keep-terminated-pod-volumes iptables-drop-bit iptables-masquerade-bit") |
            _removed(34, "give the file to the cloud controller manager", "cloud-config") |
            _removed(34, "use the NodePool's taints", "register-schedulable") |
            _removed(35, "set the sandbox image in containerd's config", "pod-infra-container-image") |
            _removed(37, "drop it, since it served only cAdvisor", "containerd containerd-namespace")
        )

        DEPRECATED = {
            "container-runtime-endpoint": "it still works, but the profile already points the kubelet at its containerd",
        }
      machine.star: |
        """Decides whether a machine may be touched, and readies its kernel and packages."""

        load("@kpssh//outbound.star", "proxy_env")

        _MODULES = "/etc/modules-load.d/kpssh.conf"
        _SYSCTLS = "/etc/sysctl.d/90-kpssh.conf"

        # What this file and its siblings change. Add it to a profile's paths.
        MACHINE_PATHS = ["/etc/kpssh", _MODULES, _SYSCTLS]

        _REFUSE_CONTROL_PLANE = r"""# refuse a control plane, or another cluster's host
        refuse() { echo "$*" >&2; exit 1; }
        for file in /etc/kubernetes/manifests/kube-apiserver.yaml /etc/kubernetes/manifests/etcd.yaml \
            /etc/systemd/system/k3s.service /var/lib/rancher/k3s/server /var/lib/rancher/rke2/server; do
            [ ! -e "$file" ] || refuse "it has $file, so it belongs to a control plane; take it out of the pool"
        done
        """

        _REFUSE_FOREIGN = r"""
        for file in /etc/kubernetes/pki/ca.crt /var/lib/rancher/k3s/agent/server-ca.crt /var/lib/rancher/rke2/agent/server-ca.crt; do
            [ ! -s "$file" ] || tr -d '[:space:]' <"$file" | grep -qF -e "$CERTIFICATES" ||
                refuse "$file is another cluster's CA; reset the host if that cluster is done with it"
        done
        [ ! -e /etc/kubernetes/kubelet.conf ] || [ -s /etc/kubernetes/pki/ca.crt ] ||
            refuse "/etc/kubernetes/kubelet.conf is for an unknown cluster; reset the host if that cluster is done with it"
        """

        def certificates(pem):
            """Returns each certificate of a PEM bundle as one line of base64."""
            blocks = pem.split("-----BEGIN CERTIFICATE-----")[1:]
            return ["".join(block.split("-----")[0].split()) for block in blocks]

        def refuse_foreign(host, ctx):
            """Fails on a control plane, and on a host that is set up for another cluster.

            It changes nothing. One CA certificate in common is enough, as during a rotation.
            """
            _refuse(host, _REFUSE_CONTROL_PLANE + _REFUSE_FOREIGN, {"CERTIFICATES": "\n".join(certificates(ctx.cluster.ca))})

        def refuse_control_plane(host):
            """Fails on a control plane, where a reset would destroy the cluster."""
            _refuse(host, _REFUSE_CONTROL_PLANE, {})

        def _refuse(host, script, env):
            verdict = host.sh(script, env = env, check = False)
            if not verdict.ok:
                fail("the host is left untouched:", verdict.stderr.strip())

        def prepare_kernel(host):
            """Loads the modules and sets the sysctls that pod networks need, now and at every boot."""
            host.write(_MODULES, "overlay\nbr_netfilter\n")
            host.write(_SYSCTLS, "net.ipv4.ip_forward = 1\nnet.bridge.bridge-nf-call-iptables = 1\nnet.bridge.bridge-nf-call-ip6tables = 1\n")

            # A kernel may have these built in, or do without. What matters is checked at the join.
            host.sh("modprobe -a overlay br_netfilter || true; sysctl -qep " + _SYSCTLS, check = False)

        def forget_machine(host):
            """Removes MACHINE_PATHS."""
            for path in MACHINE_PATHS:
                host.remove(path)

        # The programs whose package has another name.
        _PACKAGES = {
            "apt": {"ip": "iproute2"},
            "dnf": {"conntrack": "conntrack-tools", "ip": "iproute"},
        }

        _INSTALL = {
            "apt": """# install packages with apt
        export DEBIAN_FRONTEND=noninteractive
        apt-get -q update
        apt-get -qy --no-install-recommends -o Dpkg::Options::=--force-confold install $PACKAGES
        """,
            "dnf": "dnf -qy install $PACKAGES",
        }

        def install_packages(host, ctx, programs):
            """Installs, with apt or dnf, those of the programs that the host lacks.

            A host that has them all needs no repository. A held lock is waited for.
            """
            lacking = host.sh("""# list the programs that are missing
        for program in $PROGRAMS; do command -v $program >/dev/null || echo $program; done
        """, env = {"PROGRAMS": " ".join(programs)}).stdout.split()
            if not lacking:
                return
            manager = host.facts.package_manager
            if manager not in _INSTALL:
                fail("the host lacks %s and has neither apt nor dnf; install them yourself" % ", ".join(lacking))
            packages = " ".join([_PACKAGES[manager].get(program, program) for program in lacking])

            def installed():
                result = host.sh(_INSTALL[manager], env = proxy_env(ctx) | {"PACKAGES": packages, "LC_ALL": "C"}, check = False)
                if not result.ok and not regex.find("(Could not get|Failed to obtain the transaction) lock", result.stderr):
                    fail("cannot install %s; add a repository that has them, or install them yourself: %s" % (packages, result.stderr.strip()))
                return result.ok

            host.wait(installed, timeout = "10m", what = "another program to release the lock of " + manager)
      outbound.star: |
        """How a host reaches what lies outside its site: mirrors, a proxy, and verified downloads."""

        OUTBOUND_PARAMS = {
            "downloadMirrors": param("dict", doc = "For each server that programs are downloaded from, the URL that stands for it."),
            "checksums": param("dict", doc = "The SHA-256 of each download, by its original URL. Without any, the published ones are used."),
            "proxy": param("string", doc = "The URL of an HTTP proxy for downloads, packages, images and the node's services."),
            "noProxy": param("list", doc = "Names, domains and ranges to reach directly, besides the API server and cluster-local names."),
        }

        OUTBOUND_SECRETS = {
            "proxyCredentials": secret(required = False, doc = "user:password for the proxy, percent-encoded."),
        }

        # Where set_proxy keeps the variables, in a form that systemd and a shell both read.
        PROXY_FILE = "/etc/kpssh/proxy.env"

        _URL = r"^https?://[-\w.:\[\]]+(/[-\w.~%/+=:,]*)?$"

        def check_url(what, url):
            """Fails unless url is a plain HTTP or HTTPS URL. It is not shown, as it may hold a password."""
            if type(url) != "string" or not regex.find(_URL, url):
                fail(what, "must be a URL such as https://example.com:8443/path, with no password in it")

        def validate_outbound(ctx):
            """Checks OUTBOUND_PARAMS."""
            for server, url in ctx.params["downloadMirrors"].items():
                if "/" in server:
                    fail("params.downloadMirrors: %r must be a server's bare name, such as dl.k8s.io" % server)
                check_url("params.downloadMirrors: the mirror of " + server, url)
            for url, digest in ctx.params["checksums"].items():
                if type(digest) != "string" or not regex.find("^[0-9a-fA-F]{64}$", digest):
                    fail("params.checksums: the value for %s must be a SHA-256, 64 hex digits" % url)
            if ctx.params["proxy"]:
                check_url("params.proxy (the join Secret's proxyCredentials takes a password)", ctx.params["proxy"])
            for name in ctx.params["noProxy"]:
                if type(name) != "string" or not regex.find(r"^[-\w.:/*\[\]]+$", name):
                    fail("params.noProxy: %r must be one name, domain or range" % name)
            if ctx.secrets["proxyCredentials"] and not regex.find(r"^[-\w.~%]+:[-\w.~%]*$", ctx.secrets["proxyCredentials"]):
                fail("the join Secret's proxyCredentials must be user:password, each percent-encoded")

        def proxy_env(ctx):
            """Returns the variables that send a program through the proxy, or none."""
            proxy = ctx.params.get("proxy")
            if not proxy:
                return {}
            if ctx.secrets.get("proxyCredentials"):
                proxy = proxy.replace("://", "://%s@" % ctx.secrets["proxyCredentials"], 1)
            api_server = regex.find(r"//(?:\[(.*)\]|([^/:]*))", ctx.cluster.endpoint) or []
            direct = ["localhost", "127.0.0.1", ".svc", ".cluster.local"] + api_server[1:] + ctx.params.get("noProxy", [])
            env = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": ",".join([name for name in direct if name])}
            return env | {name.upper(): value for name, value in env.items()}

        def proxy_drop_in(unit):
            """Returns the file that set_proxy writes for a unit. Add it to a profile's paths."""
            return "/etc/systemd/system/%s.service.d/20-kpssh-proxy.conf" % unit

        def set_proxy(host, ctx, units):
            """Gives units the proxy from their next start, or takes it away."""
            env = proxy_env(ctx)
            if not env:
                forget_proxy(host, units)
                return

            # Anyone may read a unit's Environment, so a password needs a file.
            host.write(PROXY_FILE, "".join(["%s=%s\n" % pair for pair in env.items()]), mode = 0o600)
            for unit in units:
                host.write(proxy_drop_in(unit), "[Service]\nEnvironmentFile=-%s\n" % PROXY_FILE)

        def forget_proxy(host, units):
            """Undoes set_proxy."""
            for path in [proxy_drop_in(unit) for unit in units] + [PROXY_FILE]:
                host.remove(path)

        def arch(host):
            """Returns amd64 or arm64, or fails."""
            if host.facts.arch not in ("amd64", "arm64"):
                fail("there are no downloads for %s; put the programs on the host yourself" % host.facts.arch)
            return host.facts.arch

        def has_version(host, command, version):
            """Reports whether a command line prints this version, or a patch of this minor version."""
            pattern = "v%s($|[^0-9])" % version.removeprefix("v").replace(".", "[.]").replace("+", "[+]")
            return host.sh(command + ' 2>&1 | grep -qE -e "$PATTERN"', env = {"PATTERN": pattern}, check = False).ok

        def download(host, ctx, url, path, mode = 0o755, sums = None):
            """Has the host download url, from its mirror if it has one, and verify it.

            The digest is that of params.checksums, or else the one published at sums,
            which by default is url with .sha256 added.
            """
            pinned = ctx.params.get("checksums")
            if pinned and url not in pinned:
                fail("params.checksums has no digest for %s; add it" % url)
            digest = pinned[url] if pinned else _published(host, ctx, sums or url + ".sha256", url.split("/")[-1])
            host.download(_mirrored(ctx, url), path, sha256 = digest, mode = mode, env = proxy_env(ctx))

        def _mirrored(ctx, url):
            server, _, path = url.removeprefix("https://").partition("/")
            mirror = ctx.params.get("downloadMirrors", {}).get(server)
            return "%s/%s" % (mirror.rstrip("/"), path) if mirror else url

        def _published(host, ctx, sums, name):
            url = _mirrored(ctx, sums)
            reply = host.sh('curl -fsSLg --connect-timeout 20 --max-time 60 "$URL"', env = proxy_env(ctx) | {"URL": url}, check = False)
            if not reply.ok:
                fail("cannot fetch %s; set params.downloadMirrors or params.proxy, or put %s on the host yourself: %s" % (url, name, reply.stderr.strip()))
            lines = [line.split() for line in reply.stdout.splitlines() if line.strip()]
            for words in lines:
                if len(lines) == 1 or words[-1].lstrip("*") == name:
                    return words[0]
            fail("%s has no digest for %s; set params.checksums" % (url, name))
      pods.star: |
        """Ends what a stopped node agent leaves behind: containers, their mounts, and network state.

        These functions kill and unmount. They delete nothing under /var/lib/kubelet,
        where a folder may be a live volume. They need "sh" among a profile's commands.
        """

        # What this file changes. Add it to a profile's paths.
        POD_PATHS = ["/var/lib/cni/networks", "/run/flannel/subnet.env"]

        # Cgroups say whose a process is. Names would also match Docker's containers, or
        # a cluster that runs in them. Shims are killed after GRACE rounds of 50 ms.
        _KILL = r"""
        awk 'function pids(command,   file, part, found) {
            while ((command | getline file) > 0) { split(file, part, "/"); found = found " " part[3] }
            close(command)
            return found
        }
        function in_cgroup(pattern) { return "grep -slE \"" pattern "\" /proc/[0-9]*/cgroup" }
        function scan() {
            pods = pids(in_cgroup(":/([^/]*/)?[^/]*kubepods"))
            shims = pids(in_cgroup(":/[^/]*/$RUNTIME[.]service$") " | sed s/cgroup/cmdline/ | xargs -r grep -slxzF k8s.io")
            return pods shims
        }
        BEGIN {
            for (round = 0; scan() != ""; round++) {
                if (round == 400) { print "these processes of pods do not end:" pods shims >"/dev/stderr"; exit 1 }
                system("kill -KILL" pods (round >= ENVIRON["GRACE"] + 0 ? shims : "") " 2>/dev/null; sleep 0.05")
            }
        }'
        """

        # A running containerd clears up after dead pods, which its next start would
        # otherwise have to do. Through crictl, which few hosts have, the CNI plugin does too.
        _WIND_DOWN = """# end the pods while containerd runs
        systemctl is-active --quiet containerd || exit 0
        timeout 30 crictl --runtime-endpoint unix:///run/containerd/containerd.sock rmp --all --force || true
        """ + _KILL

        _UNMOUNT = r"""# unmount the volumes, roots and network namespaces of pods
        mounts() {
            awk -v kubelet="$(readlink -m /var/lib/kubelet)" '
                { gsub(/\\040/, " ", $2) }
                index($2, kubelet "/pods/") == 1 || index($2, kubelet "/plugins/") == 1 || $2 ~ "^/run/netns/cni-" ||
                $2 ~ "^/run/(k3s/)?containerd/.*/(k8s[.]io|sandboxes)/" { print $2 }' /proc/self/mounts | sort -r
        }
        mounts | xargs -r -d '\n' timeout 30 umount -c || mounts | xargs -r -d '\n' umount -cl || true
        if mounts | grep . >&2; then exit 1; fi
        """

        # The next Node may get another pod CIDR, which these devices would refuse.
        _DELETE_DEVICES = r"""# delete the pod network's devices, but none that carries an SSH session
        carriers=$(ss -Htnp state established | awk '/"sshd/ { sub(/:[0-9]+$/, "", $4); gsub(/[][]|::ffff:/, "", $4); print $4 }' |
            xargs -r -n1 ip route get || true)
        for device in cni0 flannel.1 flannel-v6.1 flannel-wg flannel-wg-v6; do
            echo "$carriers" | grep -qF " dev $device " || ip link delete $device 2>/dev/null || true
        done
        find /run/netns -name 'cni-*' -delete
        """

        def stop_containerd(host):
            """Ends every pod, and stops and disables containerd. Call it once the kubelet is off."""
            host.sh(_WIND_DOWN, env = {"RUNTIME": "containerd", "GRACE": "40"}, check = False)
            host.service.disable("containerd", now = True)
            end_pods(host, "containerd")

        def end_pods(host, runtime):
            """Ends every pod that outlived runtime, the stopped unit that started it."""
            host.sh("# kill the processes of pods" + _KILL, env = {"RUNTIME": runtime, "GRACE": "0"})
            host.sh(_UNMOUNT)
            host.sh(_DELETE_DEVICES, check = False)
            for path in POD_PATHS:
                host.remove(path)
  kind: ControllerRevision
  metadata:
    annotations:
      karpenter.kpssh.dev/digest: sha256:717451a63ea4dcd2710f9f5d13ba3a12876aa8251dad315daba7026ef2f62c9d
      karpenter.kpssh.dev/profile: kubeadm@1.0.0
    creationTimestamp: "2026-12-25T12:54:44Z"
    labels:
      karpenter.kpssh.dev/record: revision
    name: kpssh-sha256-717451a63ea4dcd2710f9f5d13ba3a12876aa8251dad315daba7026ef2f62c9d
    namespace: kpssh-system
    resourceVersion: "449"
    uid: 62a5f4cb-d4e3-4e13-be33-cf0dea375f4b
  revision: 0
- apiVersion: apps/v1
  data: {}
  kind: ControllerRevision
  metadata:
    annotations:
      karpenter.kpssh.dev/digest: sha256:717451a63ea4dcd2710f9f5d13ba3a12876aa8251dad315daba7026ef2f62c9d
      karpenter.kpssh.dev/profile: kubeadm@1.0.0
    creationTimestamp: "2026-12-25T12:54:44Z"
    labels:
      karpenter.kpssh.dev/record: version
    name: kpssh-version-c5560724b1cf01ad
    namespace: kpssh-system
    resourceVersion: "448"
    uid: 38ba40f7-bd5c-435f-8c29-13cedb247b84
  revision: 0
- apiVersion: karpenter.sh/v1
  kind: NodeClaim
  metadata:
    annotations:
      karpenter.kpssh.dev/drift-hash: 1:c68d005117088659
      karpenter.kpssh.dev/host: host-1
      karpenter.sh/nodeclaim-min-values-relaxed: "false"
      karpenter.sh/nodepool-hash: "3187706391198949195"
      karpenter.sh/nodepool-hash-version: v3
    creationTimestamp: "2026-12-25T12:54:57Z"
    finalizers:
    - karpenter.sh/termination
    generateName: default-
    generation: 1
    labels:
      karpenter.kpssh.dev/host-class: amd64-2c-24g
      karpenter.kpssh.dev/managed: "true"
      karpenter.kpssh.dev/reservation: 9b665e5001dde188
      karpenter.kpssh.dev/sshnodeclass: default
      karpenter.sh/capacity-type: reserved
      karpenter.sh/nodepool: default
      kubernetes.io/arch: amd64
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: amd64-2c-24g
      topology.kubernetes.io/zone: pool
    name: default-x4qc4
    ownerReferences:
    - apiVersion: karpenter.sh/v1
      blockOwnerDeletion: true
      kind: NodePool
      name: default
      uid: 82f61dcf-0440-4874-a597-fb86598238a0
    resourceVersion: "585"
    uid: 153f7db2-7465-4233-bf78-4bde0b97ce14
  spec:
    expireAfter: Never
    nodeClassRef:
      group: karpenter.kpssh.dev
      kind: SSHNodeClass
      name: default
    requirements:
    - key: node.kubernetes.io/instance-type
      operator: In
      values:
      - amd64-2c-24g
    - key: karpenter.sh/nodepool
      operator: In
      values:
      - default
    - key: kubernetes.io/os
      operator: In
      values:
      - linux
    - key: topology.kubernetes.io/zone
      operator: In
      values:
      - pool
    - key: karpenter.kpssh.dev/sshnodeclass
      operator: In
      values:
      - default
    - key: karpenter.sh/capacity-type
      operator: In
      values:
      - reserved
    - key: karpenter.kpssh.dev/reservation
      operator: In
      values:
      - 9b665e5001dde188
    resources:
      requests:
        cpu: 100m
        memory: 16Mi
        pods: "1"
    startupTaints:
    - effect: NoSchedule
      key: lab.invalid/new
  status:
    allocatable:
      cpu: "2"
      ephemeral-storage: "243497277850"
      memory: 24002Mi
      pods: "110"
    capacity:
      cpu: "2"
      ephemeral-storage: 258019Mi
      memory: 24102Mi
      pods: "110"
    conditions:
    - lastTransitionTime: "2026-12-25T12:54:57Z"
      message: ""
      observedGeneration: 1
      reason: Launched
      status: "True"
      type: Launched
    - lastTransitionTime: "2026-12-25T12:55:02Z"
      message: ""
      observedGeneration: 1
      reason: Registered
      status: "True"
      type: Registered
    - lastTransitionTime: "2026-12-25T12:55:04Z"
      message: ""
      observedGeneration: 1
      reason: Initialized
      status: "True"
      type: Initialized
    - lastTransitionTime: "2026-12-25T12:55:04Z"
      message: ""
      observedGeneration: 1
      reason: Consolidatable
      status: "True"
      type: Consolidatable
    - lastTransitionTime: "2026-12-25T12:55:04Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    imageID: kubeadm@1.0.0
    lastPodEventTime: "2026-12-25T12:55:03Z"
    nodeName: host-1
    providerID: kpssh://kpssh-system/host-1/153f7db2-7465-4233-bf78-4bde0b97ce14
kind: List
metadata:
  resourceVersion: ""
