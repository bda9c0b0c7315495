package metrics

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// cache lists the same objects each time.
type cache struct{ client.Client }

func (cache) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	var items string
	switch list.(type) {
	case *store.ClassList:
		items = `
- metadata: {name: a}
  spec: {pricePerCPUHour: "0.25", power: {pricePerKWh: "0.5"}, hostSelector: {matchExpressions: [{key: stray, operator: DoesNotExist}]}}
  status: {conditions: [{type: Accepted, status: "False", reason: ProfileInvalid}, {type: Ready, status: "True", reason: Ready}]}`
	case *v1alpha1.SSHHostList:
		items = `
- metadata: {name: in-use}
  status: {state: InUse, nodeClass: a, claimRef: {name: c}, leaveOwed: true, providerID: id-1, installedProfile: p, observedCapacity: {cpu: 1},
    conditions: [{type: MachineVerified, status: "False"}]}
- metadata: {name: zombie}
  status: {state: Leaving, leaveOwed: true, machineID: m-2, installedProfile: p, observedCapacity: {cpu: 2}}
- metadata: {name: idle}
  spec: {power: {idleWatts: 260}}
  status: {state: "Off", installedProfile: p, observedCapacity: {cpu: 4}, power: {state: "Off", offWatts: 10, driverFault: {reason: BMCLoginRefused}}}
- metadata: {name: namesake}
  status: {state: Unhealthy, machineID: m-8, installedProfile: p, observedCapacity: {cpu: 8}}
- metadata: {name: never-installed}
  status: {state: Pending, observedCapacity: {cpu: 16}}
- metadata: {name: enrolled-on-eks}
  status: {state: Unhealthy, machineID: m-64, nodeName: mi-2, observedCapacity: {cpu: 64}}
- metadata: {name: classless, labels: {stray: "yes"}}
  status: {state: Unhealthy, leaveOwed: true, installedProfile: p, observedCapacity: {cpu: 32}}`
	case *corev1.NodeList:
		items = `
- {metadata: {name: mi-1}, spec: {providerID: id-1}}
- {metadata: {name: orphan}, spec: {providerID: "kpssh://pool/gone/1"}}
- {metadata: {name: mi-2}, status: {nodeInfo: {machineID: m-64, bootID: b}}}
- {metadata: {name: zombie}, status: {nodeInfo: {machineID: m-2}}}
- {metadata: {name: namesake}, status: {nodeInfo: {machineID: another}}}`
	case *corev1.SecretList:
		items = `
- metadata: {name: plain}
- metadata: {name: activation, annotations: {karpenter.kpssh.dev/expires: "1970-01-02"}}`
	}
	return yaml.Unmarshal([]byte("items:"+items), list)
}

func TestTwoHoursOfAPool(t *testing.T) {
	var hosts v1alpha1.SSHHostList
	cached, err := store.NewHostIndexer(), cache{}.List(t.Context(), &hosts)
	for _, host := range hosts.Items {
		err = errors.Join(err, cached.Add(&host))
	}
	if err != nil {
		t.Fatal(err)
	}
	r := &Reporter{Cache: cache{}, Hosts: store.NewHosts(store.Cache{Hosts: cached}, nil, nil, "pool")}
	var c collector
	for hour := range 3 {
		series, err := r.reading(t.Context(), time.Unix(3600*int64(hour), 0))
		if err != nil {
			t.Fatal(err)
		}
		c.set(series)
	}
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(&c)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for _, family := range families {
		family.Help = nil
		if _, err := expfmt.MetricFamilyToText(&got, family); err != nil {
			t.Fatal(err)
		}
	}
	const want = `# TYPE kpssh_credential_expiry_timestamp_seconds gauge
kpssh_credential_expiry_timestamp_seconds{secret="activation"} 86400
# TYPE kpssh_energy_saved_cost_total counter
kpssh_energy_saved_cost_total{nodeclass="a"} 0.25
# TYPE kpssh_energy_saved_kwh_total counter
kpssh_energy_saved_kwh_total{nodeclass="a"} 0.5
# TYPE kpssh_leaves_owed gauge
kpssh_leaves_owed{nodeclass=""} 1
kpssh_leaves_owed{nodeclass="a"} 1
# TYPE kpssh_nodeclass_condition gauge
kpssh_nodeclass_condition{condition="Accepted",nodeclass="a",reason="ProfileInvalid"} 0
kpssh_nodeclass_condition{condition="Ready",nodeclass="a",reason="Ready"} 1
# TYPE kpssh_orphaned_nodes gauge
kpssh_orphaned_nodes 1
# TYPE kpssh_power_saved_watts gauge
kpssh_power_saved_watts{nodeclass="a"} 250
# TYPE kpssh_power_trouble_hosts gauge
kpssh_power_trouble_hosts{nodeclass="a",reason="BMCLoginRefused"} 1
# TYPE kpssh_unclaimed_nodes gauge
kpssh_unclaimed_nodes{nodeclass=""} 0
kpssh_unclaimed_nodes{nodeclass="a"} 2
# TYPE kpssh_unverified_hosts gauge
kpssh_unverified_hosts{nodeclass=""} 0
kpssh_unverified_hosts{nodeclass="a"} 1
# TYPE kpssh_vcpu_cost_total counter
kpssh_vcpu_cost_total{nodeclass="a",use="attached"} 33.5
kpssh_vcpu_cost_total{nodeclass="a",use="avoided"} 6
# TYPE kpssh_vcpu_hours_total counter
kpssh_vcpu_hours_total{nodeclass="a",use="attached"} 134
kpssh_vcpu_hours_total{nodeclass="a",use="avoided"} 24
# TYPE kpssh_vcpus gauge
kpssh_vcpus{nodeclass="a",use="attached"} 67
kpssh_vcpus{nodeclass="a",use="avoided"} 12
`
	if got.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &got, want)
	}
}

func TestASecretExpiresAtItsEarliestEnd(t *testing.T) {
	signer, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		t.Fatal(err)
	}
	const unknown = -1
	for _, c := range []struct {
		certificate uint64
		annotation  string
		want        int64
	}{
		{certificate: 500, want: 500},
		{certificate: ssh.CertTimeInfinity, want: unknown},
		{certificate: 500, annotation: "1970-01-01T01:01:00+01:00", want: 60},
		{certificate: 500, annotation: "1970-01-02\n", want: 500},
		{certificate: 500, annotation: "next week", want: 0},
	} {
		certificate := &ssh.Certificate{Key: signer.PublicKey(), CertType: ssh.UserCert, ValidPrincipals: []string{"ops"}, ValidBefore: c.certificate}
		if err := certificate.SignCert(rand.Reader, signer); err != nil {
			t.Fatal(err)
		}
		secret := &corev1.Secret{Data: map[string][]byte{"certificate": ssh.MarshalAuthorizedKey(certificate)}}
		if c.annotation != "" {
			secret.Annotations = map[string]string{v1alpha1.AnnotationExpires: c.annotation}
		}
		if end, ok := expiry(secret); ok != (c.want != unknown) || ok && end.Unix() != c.want {
			t.Errorf("%+v: got %d, %v", c, end.Unix(), ok)
		}
	}
}
