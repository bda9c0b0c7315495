package host

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/host/plan"
	"github.com/kpssh/karpenter-provider-ssh/internal/kube/runlog"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/runtime"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// note tells of one thing that was run on the host.
func (p *pass) note(ctx context.Context, what profile.Phase, started time.Time, err error) {
	status := &p.facts.Host.Status
	entry := runlog.Entry{
		Time: started.UTC().Truncate(time.Second), What: string(what), Cause: p.cause, Seconds: time.Since(started).Round(time.Millisecond).Seconds(),
		Profile: status.InstalledProfile, Revision: status.Revision, Outcome: runlog.OK,
	}
	if p.run.Phase == what {
		entry.Profile, entry.Revision = p.run.Profile, p.run.Revision
	}
	p.lostSSH = p.lostSSH || plan.SSHFailure(err) != nil
	if errors.Is(err, context.Canceled) {
		entry.Outcome = runlog.CutOff
	} else if err != nil {
		entry.Outcome, entry.Error = runlog.Failed, err.Error()
	}
	p.enter(ctx, entry)
}

// noteVerbs tells of what a person has asked since the host had the requests before.
func (p *pass) noteVerbs(ctx context.Context, before []string) {
	status := &p.facts.Host.Status
	for _, verb := range pool.NewVerbs(before, pool.Requests(p.facts.Host)) {
		p.enter(ctx, runlog.Entry{
			Time: p.facts.Now.UTC().Truncate(time.Second), What: verb, Cause: "requested by a user",
			Profile: status.InstalledProfile, Revision: status.Revision, Outcome: runlog.Asked,
		})
	}
}

func (p *pass) enter(ctx context.Context, e runlog.Entry) {
	e.Reason = p.facts.Host.Annotations[v1alpha1.AnnotationReason]
	e = e.Shortened()
	log.FromContext(ctx).Info("history", "what", e.What, "cause", e.Cause, "profile", e.Profile, "revision", e.Revision,
		"outcome", e.Outcome, "seconds", e.Seconds, "failure", e.Error, "reason", e.Reason)
	p.entries = append(p.entries, e)
}

// keepHistory stores the pass's entries in the cluster and in the machine's journal.
// Nothing depends on that, so it comes after the status is written, and is not tried again.
func (p *pass) keepHistory(ctx context.Context) {
	if len(p.entries) == 0 || ctx.Err() != nil {
		return
	}
	err := runlog.Append(p.writing(ctx), p.c.Client, p.c.Live, p.facts.Host, p.entries)
	if p.mayWriteJournal() {
		ctx, cancel := context.WithTimeout(ctx, journalTimeout)
		defer cancel()
		var lines []byte
		for _, entry := range p.entries {
			line, _ := json.Marshal(entry) // Strings, numbers and a time always encode.
			lines = append(append(lines, line...), '\n')
		}
		p.session.machine.Expect(runtime.Identity{MachineID: p.facts.Host.Status.MachineID, Cluster: p.c.ClusterID, Host: p.facts.Host.Name})
		err = errors.Join(err, p.session.machine.Log(ctx, string(lines)))
	}
	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Info("could not record an entry in the host's history", "detail", err.Error())
	}
}

// journalTimeout keeps a host that has just gone silent from holding up its next step.
const journalTimeout = 5 * time.Second

// mayWriteJournal leaves out a machine that was refused, is another's, or does not answer.
func (p *pass) mayWriteJournal() bool {
	f := &p.facts
	ours := f.Host.Status.Revision != "" && f.Host.Status.InstallBaseline == "" || p.run.Phase == profile.Uninstall
	return ours && !pool.Asleep(f.Host) && p.keyless == nil && !p.lostSSH && !p.session.probe.LockedOut() && f.Stranger() == nil && f.Twin == ""
}
