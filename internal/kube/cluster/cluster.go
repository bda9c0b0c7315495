// Package cluster knows what a host must be told to join this cluster: where
// the API server is, whom to trust, and a token to introduce itself with.
package cluster

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"

	"github.com/kpssh/karpenter-provider-ssh/internal/text"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// Freshness is how long what the cluster says of itself is believed.
const Freshness = time.Minute

// The errors of [Cluster.Describe] that need a person.
var (
	ErrUnknown   = errors.New("kube-public/cluster-info does not give the API server's address and CA")
	ErrInvalidCA = errors.New("the cluster's CA bundle is not certificates in PEM, or in base64 of PEM")
)

// Cluster is the cluster that the controller serves.
type Cluster struct {
	// UID tells this cluster from any other. It is that of the kube-system namespace.
	UID string

	api kubernetes.Interface

	mu        sync.Mutex
	published profile.Cluster
	expires   time.Time
	// bundles holds a bundle for each text that has been read, which every probe would otherwise parse.
	bundles sync.Map
}

// New identifies the cluster behind api.
func New(ctx context.Context, api kubernetes.Interface) (*Cluster, error) {
	namespace, err := api.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("identifying the cluster: %w", err)
	}
	return &Cluster{UID: string(namespace.UID), api: api}, nil
}

// Describe returns the cluster as a profile is told it. What spec sets
// overrides what the cluster publishes.
func (c *Cluster) Describe(ctx context.Context, spec v1alpha1.Cluster) (profile.Cluster, error) {
	described, err := c.discover(ctx)
	if err != nil {
		return profile.Cluster{}, err
	}
	described.Endpoint = cmp.Or(spec.Endpoint, described.Endpoint)
	if spec.CABundle != "" {
		described.CA = spec.CABundle
		if decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(spec.CABundle), "")); err == nil {
			described.CA = string(decoded)
		}
	}
	if described.Endpoint == "" || described.CA == "" {
		return profile.Cluster{}, ErrUnknown
	}
	ca, err := c.readBundle(described.CA)
	if err != nil {
		return profile.Cluster{}, err
	}
	described.CA, described.CAHash, described.Endpoint = ca.pem, ca.hash, strings.TrimSuffix(described.Endpoint, "/")
	return described, nil
}

type bundle struct{ pem, hash string }

func (c *Cluster) readBundle(given string) (bundle, error) {
	if known, ok := c.bundles.Load(given); ok {
		return known.(bundle), nil
	}
	certificates, err := cert.ParseCertsPEM(text.Decode([]byte(given)))
	if err != nil {
		return bundle{}, fmt.Errorf("%w: %w", ErrInvalidCA, err)
	}
	// Encoding afresh drops stray text, line ends, and any key pasted along.
	pem, err := cert.EncodeCertificates(certificates...)
	if err != nil {
		return bundle{}, fmt.Errorf("encoding the CA bundle: %w", err)
	}
	read := bundle{string(pem), fmt.Sprintf("sha256:%x", sha256.Sum256(certificates[0].RawSubjectPublicKeyInfo))}
	c.bundles.Store(given, read)
	return read, nil
}

func (c *Cluster) discover(ctx context.Context) (profile.Cluster, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().Before(c.expires) {
		return c.published, nil
	}

	info, err := c.api.Discovery().ServerVersion()
	if err != nil {
		return profile.Cluster{}, fmt.Errorf("reading the API server's version: %w", err)
	}
	v, err := version.ParseGeneric(info.GitVersion)
	if err != nil {
		return profile.Cluster{}, fmt.Errorf("reading the API server's version: %w", err)
	}
	found := profile.Cluster{Version: v.String()}
	if found.Endpoint, found.CA, err = c.readPublic(ctx); err != nil {
		return profile.Cluster{}, err
	}
	switch dns, err := c.api.CoreV1().Services(metav1.NamespaceSystem).Get(ctx, "kube-dns", metav1.GetOptions{}); {
	case err != nil && !apierrors.IsNotFound(err):
		return profile.Cluster{}, fmt.Errorf("finding the cluster's DNS: %w", err)
	case err == nil && dns.Spec.ClusterIP != corev1.ClusterIPNone:
		found.DNS = dns.Spec.ClusterIP
	}
	c.published, c.expires = found, time.Now().Add(Freshness)
	return found, nil
}

// readPublic returns the endpoint and CA in cluster-info. Where there is none,
// the CA that pods are given stands in.
func (c *Cluster) readPublic(ctx context.Context) (endpoint, ca string, err error) {
	read := func(name, key string) (string, error) {
		configMap, err := c.api.CoreV1().ConfigMaps(metav1.NamespacePublic).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return "", nil
		} else if err != nil {
			return "", fmt.Errorf("reading kube-public/%s: %w", name, err)
		}
		return configMap.Data[key], nil
	}
	kubeconfig, err := read(bootstrapapi.ConfigMapClusterInfo, bootstrapapi.KubeConfigKey)
	if err != nil {
		return "", "", err
	}
	if config, err := clientcmd.Load([]byte(kubeconfig)); err == nil && len(config.Clusters) == 1 {
		for _, cluster := range config.Clusters {
			endpoint, ca = cluster.Server, string(cluster.CertificateAuthorityData)
		}
	}
	if ca == "" {
		ca, err = read("kube-root-ca.crt", corev1.ServiceAccountRootCAKey)
	}
	return endpoint, ca, err
}
