package sim

import (
	"fmt"
	"strings"

	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
)

// Cluster is the cluster that a simulated host joins.
var Cluster = profile.Cluster{
	Endpoint: "https://api.example.com:6443",
	CA:       "-----BEGIN CERTIFICATE-----\nc2FtcGxl\n-----END CERTIFICATE-----\n",
	CAHash:   "sha256:" + strings.Repeat("5a", 32),
	Version:  "1.34.3",
	DNS:      "10.96.0.10",
}

// Node returns the node that a simulated host becomes for its nth claim, or for none if that is 0.
func Node(claim int) profile.Node {
	node := profile.Node{Name: "host-a", Address: "192.0.2.11"}
	if claim > 0 {
		node.ProviderID = fmt.Sprint("kpssh://kpssh-system/host-a/claim-", claim)
		node.Labels = map[string]string{"karpenter.sh/nodepool": "default"}
		node.Taints = []string{"karpenter.sh/unregistered:NoExecute"}
	}
	return node
}
