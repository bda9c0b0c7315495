package simpool

import (
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/kpssh/karpenter-provider-ssh/internal/dev/redfishtest"
)

// A Host is a simulated machine that has kubeadm, a kubelet and containerd, and
// the address that its SSHHost gives.
type Host struct {
	Name string
	// CPUs and Machine, as uname has it, may be changed until the host is added.
	CPUs    int64
	Machine string

	pool    *Pool
	address netip.AddrPort
	zone    string
	route   route
	bmc     *redfishtest.BMC
	uuid    string

	mu         sync.Mutex
	poweredOff bool
	machineID  string
	files      map[string]string
	units      map[string]unit
	boots      int
	kubelet
	standing standing

	link Link
	// conns has, for each connection, the host whose address was dialled.
	conns map[net.Conn]*Host
	cut   *Cut
	tally Tally
}

type unit struct{ active, enabled bool }

// A Tally counts what has happened to a host.
type Tally struct {
	// Joins and Leaves count the times that SSH has started and stopped its kubelet.
	Joins, Leaves int
	// Installs counts those that have begun to change it.
	Installs int
	// Cuts counts those that have struck.
	Cuts int
	// Connected and Probed are the times of each login and probe.
	Connected, Probed []time.Time
}

// A Link is the state of the network between a host and the controller.
type Link int

// The states of a link.
const (
	Up Link = iota
	// Resetting ends every connection at once.
	Resetting
	// Silent swallows all that is sent, and ends nothing.
	Silent
)

// A Cut ends a connection at one of the operations to come.
type Cut struct {
	// Skip is how many operations pass first.
	Skip int
	// ChangesOnly leaves out the operations that only read, of which probes are made.
	ChangesOnly bool
	// AfterEffect performs the operation, so that only its reply is lost.
	AfterEffect bool
}

func newHost(p *Pool, name string) *Host {
	h := &Host{Name: name, CPUs: 4, Machine: "x86_64", pool: p, conns: map[net.Conn]*Host{}}
	h.route.to = h
	h.image()
	return h
}

// image makes the machine a new one, on which nothing runs.
func (h *Host) image() {
	h.machineID = fmt.Sprintf("%032x", h.pool.machines.Add(1))
	h.files, h.units, h.serving = map[string]string{"/usr/bin/kubeadm": "", "/usr/bin/kubelet": ""}, map[string]unit{}, ""
}

func (h *Host) bootID() string { return fmt.Sprintf("boot-%s-%d", h.machineID, h.boots) }

func (h *Host) has(path string) bool {
	_, ok := h.files[path]
	return ok
}

// Tally returns the counts so far.
func (h *Host) Tally() Tally {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.tally
}

// Off reports whether every unit is stopped and disabled.
func (h *Host) Off() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, u := range h.units {
		if u.active || u.enabled {
			return false
		}
	}
	return true
}

// SetLink changes the host's link. Connections outlast only a change to Silent.
func (h *Host) SetLink(link Link) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.link != link && link != Silent {
		h.hangUp()
	}
	h.link = link
}

// Cut arranges a cut, in place of one that has yet to strike. Nil arranges none.
func (h *Host) Cut(cut *Cut) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.cut = cut
}

// Reboot also switches on a machine that is off. It ends every connection, and leaves running just the units that are enabled.
func (h *Host) Reboot() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.reboot()
}

func (h *Host) reboot() {
	h.hangUp()
	h.boots++
	h.setPower(true)
	for name, u := range h.units {
		if h.stop(name); u.enabled {
			h.start(name)
		}
	}
}

// Reinstall wipes the machine, with no warning to its cluster. Only its address and host key stay.
func (h *Host) Reinstall() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.hangUp()
	h.stop(kubeletUnit)
	h.image()
}

func (h *Host) hangUp() {
	for conn := range h.conns {
		conn.Close()
	}
	clear(h.conns)
}

func (h *Host) start(name string) {
	was := h.units[name]
	h.units[name] = unit{active: true, enabled: was.enabled}
	if name == kubeletUnit && !was.active {
		h.startKubelet()
	}
}

func (h *Host) stop(name string) {
	if name == kubeletUnit {
		h.stopKubelet()
	}
	h.units[name] = unit{enabled: h.units[name].enabled}
}

func (h *Host) enable(name string, enabled bool) {
	h.units[name] = unit{active: h.units[name].active, enabled: enabled}
}

// object fails the test, unless that has ended and taken the API server along.
func (h *Host) object(format string, args ...any) {
	if tb := h.pool.tb; tb.Context().Err() == nil {
		tb.Errorf("%s: %s\n%s", h.Name, fmt.Sprintf(format, args...), h.Log())
	}
}
