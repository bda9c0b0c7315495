package controller

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/class"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/host"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/provider"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/internal/signing"
)

// Options are the controller's settings: Karpenter's, and the provider's own.
type Options struct {
	core      options.Options
	namespace string
	hosts     host.Settings
	policy    class.Policy
	// signersFile is read into policy.
	signersFile string
	// paceCollector is for a controller that has the process to itself.
	paceCollector bool
}

// batchWindow is how long Karpenter waits for one more pending pod. Its own second suits a launch that takes a minute.
const batchWindow = 100 * time.Millisecond

// ParseOptions reads flags from args. Each also has a variable, its name in
// upper case with underscores. Asked for help, it prints that and returns [flag.ErrHelp].
func ParseOptions(args []string, help io.Writer) (*Options, error) {
	o := &Options{}
	fs := &options.FlagSet{FlagSet: flag.NewFlagSet(pool.Controller, flag.ContinueOnError)}
	fs.SetOutput(io.Discard)
	o.core.AddFlags(fs)
	o.core.LeaderElectionName, fs.Lookup("leader-election-name").DefValue = pool.Lease, pool.Lease
	o.core.BatchIdleDuration, fs.Lookup("batch-idle-duration").DefValue = batchWindow, batchWindow.String()
	o.addFlags(fs.FlagSet)

	// Karpenter reads its variables too, but passes over a malformed one.
	var errs []error
	fs.VisitAll(func(f *flag.Flag) {
		name := strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		if value := os.Getenv(name); value != "" && f.Value.Set(value) != nil {
			errs = append(errs, fmt.Errorf("%s=%q is not a valid value for --%s", name, value, f.Name))
		}
	})
	switch err := fs.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		fs.SetOutput(help)
		fs.Usage()
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("%w; --help lists the flags", err)
	case fs.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q; --help lists the flags", fs.Arg(0))
	}
	o.core.LogLevel = strings.ToLower(o.core.LogLevel)
	if err := errors.Join(append(errs, o.core.Parse(fs), o.validate(), o.readSigners())...); err != nil {
		return nil, err
	}
	o.core.LeaderElectionNamespace = cmp.Or(o.core.LeaderElectionNamespace, o.namespace)
	return o, nil
}

// IsOwnFlag reports whether a flag is the provider's, and not Karpenter's.
func IsOwnFlag(name string) bool {
	var own flag.FlagSet
	new(Options).addFlags(&own)
	return own.Lookup(name) != nil
}

func (o *Options) addFlags(fs *flag.FlagSet) {
	fs.StringVar(&o.namespace, "pool-namespace", pool.Namespace, "The namespace that holds the SSHHosts, their Secrets and custom profiles.")
	fs.StringVar(&o.hosts.ClusterID, "cluster-id", "",
		"The ID that the controller writes to the marker file on each host. It refuses a host that has another ID. The default is the UID of the kube-system namespace.")
	fs.Func("host-labels", "A comma-separated list of label `keys`. The controller copies these labels from each SSHHost to its Node, and pods can select them.", func(list string) error {
		o.hosts.HostLabels = strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
		return nil
	})
	fs.DurationVar(&o.hosts.ProbeInterval, "probe-interval", 30*time.Second,
		"How often the controller probes each host over SSH. After a failure, the backoff grows from one to ten of these intervals.")
	fs.DurationVar(&o.hosts.RegistrationTimeout, "registration-timeout", 5*time.Minute,
		"How long a Node may take to register after its host has joined. After that, the join fails.")
	fs.DurationVar(&o.hosts.InitializationTimeout, "initialization-timeout", 15*time.Minute,
		"How long a Node may take to become ready for pods after its host has joined. After that, the join fails.")
	fs.IntVar(&o.hosts.MaxInstalls, "max-installs", 20, "The maximum number of hosts that are installed at the same time.")
	fs.IntVar(&o.hosts.MaxJoins, "max-joins", 200, "The maximum number of hosts that join at the same time.")
	fs.DurationVar(&o.hosts.WakeInterval, "wake-interval", time.Second, "The minimum time between powering on two hosts in the same zone.")
	fs.BoolVar(&o.hosts.RequireKnownHosts, "require-known-hosts", false,
		"Refuse a host key that is neither pinned nor in the Secret's knownHosts, instead of trusting it on first use.")
	fs.StringVar(&o.hosts.OwnNode, "node-name", "", "The name of the Node that the controller runs on. The controller never removes that node from the cluster.")
	fs.BoolVar(&o.policy.AllowGo, "allow-go-plugins", false, "Accept custom profiles that are Go plugins.")
	fs.StringVar(&o.signersFile, "trusted-signers", "",
		"The path of an OpenSSH allowed_signers file. If it is set, the controller accepts a custom profile only if one of these keys has signed it.")
}

func (o *Options) readSigners() error {
	if o.signersFile == "" {
		return nil
	}
	text, err := os.ReadFile(o.signersFile)
	if err == nil {
		o.policy.Signers, err = signing.ParseSigners(string(text))
	}
	if err != nil {
		return fmt.Errorf("--trusted-signers: %w", err)
	}
	return nil
}

func (o *Options) validate() error {
	for _, key := range o.hosts.HostLabels {
		if err := provider.CheckHostLabel(key); err != nil {
			return fmt.Errorf("--host-labels: %w", err)
		}
	}
	switch h := o.hosts; {
	case len(validation.IsDNS1123Label(o.namespace)) > 0:
		return fmt.Errorf("--pool-namespace %q is not the name of a namespace", o.namespace)
	case len(validation.IsValidLabelValue(h.ClusterID)) > 0:
		return fmt.Errorf("--cluster-id %q must be up to 63 letters, digits, dots, dashes and underscores, with a letter or digit at each end", h.ClusterID)
	case h.ProbeInterval <= 0 || h.RegistrationTimeout <= 0 || h.InitializationTimeout <= 0 || h.WakeInterval <= 0:
		return errors.New("--probe-interval, --wake-interval, --registration-timeout and --initialization-timeout must be above zero")
	case h.MaxInstalls < 1 || h.MaxJoins < 1:
		return errors.New("--max-installs and --max-joins must be at least 1")
	case !o.core.FeatureGates.ReservedCapacity:
		return errors.New("the feature gate ReservedCapacity must stay on: it is how Karpenter counts free hosts")
	}
	return nil
}
