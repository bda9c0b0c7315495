package simpool

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

type reply struct {
	status status
	out    string
}

// A status ends a reply. The empty one stands for 0.
type status string

// The statuses that the kept shell gives a meaning to.
const (
	statusNo       status = "100"
	statusMissing  status = "101"
	statusPending  status = "103"
	statusStranger status = "stranger"
)

// operations stand in for the functions op_NAME of runtime/internal/sshhost/sh,
// and take the same arguments. They run under the host's lock.
var operations = map[string]struct {
	changes bool
	perform func(*connection, []string) reply
}{
	"ping":     {false, succeed},
	"reach":    {false, succeed},
	"facts":    {false, func(c *connection, _ []string) reply { return reply{out: c.host.facts()} }},
	"inspect":  {false, inspect},
	"exists":   {false, func(c *connection, args []string) reply { return answer(c.host.has(args[0]), statusNo) }},
	"read":     {false, read},
	"state":    {false, state},
	"starters": {false, succeed},
	"mkdir":    {true, succeed},
	"reload":   {true, succeed},
	"place":    {true, place},
	"write":    {true, func(c *connection, args []string) reply { return c.host.put(args[3], unescape(args[2])) }},
	"remove":   {true, remove},
	"units":    {true, units},
	"run":      {true, run},
	"sh":       {true, script},
}

func succeed(*connection, []string) reply { return reply{} }

func answer(yes bool, otherwise status) reply {
	if yes {
		return reply{}
	}
	return reply{status: otherwise}
}

var unescape = strings.NewReplacer(`\\`, `\`, `\n`, "\n").Replace

func read(c *connection, args []string) reply {
	r := answer(c.host.has(args[1]), statusMissing)
	r.out = c.host.files[args[1]]
	return r
}

func place(c *connection, args []string) reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	size, _ := strconv.Atoi(args[2]) // Any other size fails the digest.
	content := c.spool[:min(size, len(c.spool))]
	if fmt.Sprintf("%x", sha256.Sum256(content)) != args[0] {
		return reply{status: statusPending}
	}
	return c.host.put(args[3], string(content))
}

// installsFirstFile is written by every install of the kubeadm profile, and by no other phase.
const installsFirstFile = "/etc/modules-load.d/kpssh.conf"

func (h *Host) put(path, content string) reply {
	changed := !h.has(path) || h.files[path] != content
	h.files[path] = content
	if path == installsFirstFile {
		h.tally.Installs++
	}
	return answer(changed, statusNo)
}

func remove(c *connection, args []string) reply {
	maps.DeleteFunc(c.host.files, func(path, _ string) bool { return strings.HasPrefix(path+"/", args[0]+"/") })
	return reply{}
}

func (u unit) isActive() string { return map[bool]string{true: "active", false: "inactive"}[u.active] }
func (u unit) isEnabled() string {
	return map[bool]string{true: "enabled", false: "disabled"}[u.enabled]
}

func state(c *connection, args []string) reply {
	if args[0] == "is-active" {
		return reply{out: c.host.units[args[1]].isActive()}
	}
	return reply{out: c.host.units[args[1]].isEnabled()}
}

func units(c *connection, args []string) reply {
	for _, name := range args[2:] {
		for step := range strings.FieldsSeq(args[1]) {
			c.host.step(step, name)
		}
	}
	return reply{}
}

// step takes a unit through one step, at the controller's word.
func (h *Host) step(step, name string) {
	was := h.units[kubeletUnit].active
	switch step {
	case "enable", "disable":
		h.enable(name, step == "enable")
	case "stop":
		h.stop(name)
	case "restart":
		h.stop(name)
		h.start(name)
	default:
		h.start(name)
	}
	switch is := h.units[kubeletUnit].active; {
	case is && !was:
		h.tally.Joins++
		h.serving = h.flag("provider-id")
	case was && !is:
		h.tally.Leaves++
		h.checkReleased()
	}
}

// run acts out kubeadm join. Every other program succeeds and prints nothing.
func run(c *connection, args []string) reply {
	if h := c.host; slices.Contains(args, "/usr/bin/kubeadm") && slices.Contains(args, "join") {
		h.files[kubeconfigFile], h.files[certificateFile] = "", ""
		h.step("start", kubeletUnit)
	}
	return reply{}
}

// kubeletService is what systemd shows of the kubelet that the kubeadm profile has installed.
const kubeletService = `ExecStart={ argv[]=/usr/bin/kubelet --config=/var/lib/kubelet/config.yaml ` +
	`--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf $KPSSH_KUBELET_ARGS ; }
EnvironmentFiles=/etc/kpssh/kubelet.env`

// script answers the questions that the kubeadm profile asks of a shell. Every
// other script succeeds and prints nothing.
func script(c *connection, args []string) reply {
	switch h, text := c.host, args[0]; {
	case strings.HasPrefix(text, "# see whether the kubelet's credentials will do"):
		return answer(h.has("/etc/kpssh/bootstrapped") && h.has(kubeconfigFile) && h.has(certificateFile), "1")
	case strings.HasPrefix(text, "# look at what a join would meet"):
		return reply{out: "\n== unit\n" + kubeletService}
	case strings.HasPrefix(text, "# reboot") && slices.Contains(args, "BOOT="+h.bootID()):
		if h.node != "" {
			h.checkReleased()
		}
		h.reboot()
	case strings.HasPrefix(text, "# power off") && slices.Contains(args, "BOOT="+h.bootID()):
		h.powerOff()
	case strings.HasPrefix(text, "# watch for the Node"):
		return answer(h.node != "", "1")
	}
	return reply{}
}

func section(name string, lines ...string) string {
	return "\x00" + name + "\n" + strings.Join(lines, "\n") + "\n"
}

func (h *Host) facts() string {
	return section("os-release", "ID=debian", `VERSION_ID="12"`) + section("uname", h.Name+" 6.1.0 "+h.Machine) + section("cpus", fmt.Sprint(h.CPUs)) +
		section("memory", "MemTotal: 16777216 kB") + section("cgroup", "2") + section("package-manager", "apt")
}

func inspect(c *connection, args []string) reply {
	h := c.host
	h.pool.probes.Add(1)
	h.tally.Probed = append(h.tally.Probed, time.Now())
	var active, unitFiles, exists []string
	for name := range strings.FieldsSeq(args[2]) {
		active = append(active, h.units[name].isActive())
		if u, ok := h.units[name]; ok {
			unitFiles = append(unitFiles, name+" "+u.isEnabled())
		}
	}
	for _, path := range args[3:] {
		exists = append(exists, strconv.FormatBool(h.has(path)))
	}
	return reply{out: h.facts() + section("machine-id", h.machineID) + section("boot-id", h.bootID()) + section("system-uuid", h.uuid) +
		section("disk", "4096 26214400 20000000 6553600 6000000") + section("addresses", h.address.Addr().String()) +
		section("time", fmt.Sprint(time.Now().Unix())) + section("controllers", "cpuset cpu io memory hugetlb pids") +
		section("exists", exists...) + section("active", active...) + section("unit-files", unitFiles...) +
		section("pod-processes", "0") + section("file", h.files[args[0]])}
}
