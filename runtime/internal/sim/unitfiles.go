package sim

import (
	"path"
	"slices"
	"strings"

	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/op"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/shell"
)

// As on a real host, being enabled and being masked are links in these folders,
// so a profile that makes or removes the links itself is understood.
const (
	adminUnits   = "/etc/systemd/system"
	runtimeUnits = "/run/systemd/system"
	vendorUnits  = "/usr/lib/systemd/system"
	wants        = "/multi-user.target.wants"
)

var unitFolders = []string{adminUnits, runtimeUnits, vendorUnits}

// installed is the assumption that any other about a unit implies.
const installed = "installed"

// home returns where a unit's file is at the start, if it exists.
func (h *Host) home(unit string) string {
	if own := adminUnits + "/" + unit; h.model.Start == Anything && h.model.Written[own] != nil {
		return own
	}
	return vendorUnits + "/" + unit
}

func (h *Host) startsOff(unit string) bool {
	if existed, decided := h.shipped.entries[unit]; decided && !existed {
		return true
	}
	return h.model.Start != Anything && h.declared(unit)
}

func (h *Host) declared(unit string) bool {
	return slices.Contains(h.model.Declaration.Units, unit) || slices.Contains(h.model.Declaration.Services, unit)
}

// wasOn decides one way in which a unit may have been on at the start.
func (h *Host) wasOn(unit, ifSo, ifNot string) bool {
	if h.startsOff(unit) || !h.decide(unit, ifSo, ifNot) {
		return false
	}
	h.shipped.set(unit, true)
	return true
}

func (h *Host) existed(unit string) bool {
	if path.Ext(unit) == ".slice" || h.model.Start != Anything && h.declared(unit) { // a slice needs no file
		return true
	}
	if _, decided := h.shipped.entries[unit]; !decided {
		h.shipped.set(unit, h.decide(unit, installed, "not installed"))
	}
	return h.shipped.entries[unit]
}

// guessUnitFile decides a path that is part of a unit's state.
func (h *Host) guessUnitFile(name string) (f file, isUnit bool) {
	dir, unit := parent(name), path.Base(name)
	switch {
	case op.Unit(unit) != unit:
		return file{}, false
	case name == h.home(unit) && h.existed(unit):
		f = file{kind: regular, text: shell.Unknown}
		if contents := h.model.Written[name]; h.model.Start == Anything && contents != nil {
			f.text = contents[0]
		}
	case dir == adminUnits+wants && h.wasOn(unit, "enabled", "not enabled"):
		f = file{kind: link, text: h.home(unit)}
	}
	return f, slices.Contains(unitFolders, dir) || path.Ext(dir) == ".wants" && slices.Contains(unitFolders, parent(dir))
}

// noticeUnitFile reports the change that a file makes to a unit. A unit file
// that the profile writes is the unit's only one.
func (h *Host) noticeUnitFile(name string, f file) {
	switch dir, unit := parent(name), path.Base(name); {
	case op.Unit(unit) != unit:
	case dir == adminUnits && f.kind == regular && h.files.entries[vendorUnits+"/"+unit].text != f.text:
		h.files.set(vendorUnits+"/"+unit, file{})
	case dir == adminUnits && f.text == devNull:
		h.emit(Disables, unit)
	case dir == adminUnits+wants:
		h.emit(Enables, unit)
	}
}

func (h *Host) noticeRemoval(name string) {
	if parent(name) == adminUnits+wants {
		h.emit(Disables, path.Base(name))
		return
	}
	h.novel = h.novel || standardFiles[name] || standardFolders[name] || slices.Contains(unitFolders, parent(name))
}

// A loadState is how systemd finds a unit.
type loadState string

const (
	notFound      loadState = "not-found"
	loaded        loadState = "loaded"
	masked        loadState = "masked"
	maskedRuntime loadState = "masked-runtime"
)

// load returns the state and the path of the unit's file that wins.
func (h *Host) load(unit string) (loadState, string) {
	for _, dir := range unitFolders {
		switch name := dir + "/" + unit; {
		case h.lookup(name).kind == absent:
		case h.resolve(name, true) != devNull:
			return loaded, name
		case dir == runtimeUnits:
			return maskedRuntime, name
		default:
			return masked, name
		}
	}
	return notFound, ""
}

func (h *Host) linked(dir, unit string) bool { return h.lookup(dir+wants+"/"+unit).kind != absent }

func (h *Host) static(name string) bool {
	text := h.lookup(h.resolve(name, true)).text
	return !strings.Contains(text, shell.Unknown) && !strings.Contains(text, "WantedBy") && !strings.Contains(text, "RequiredBy")
}

// fileState is what "systemctl is-enabled" prints, or "" for a unit with no file.
func (h *Host) fileState(unit string) string {
	switch state, name := h.load(unit); {
	case state == notFound:
		return ""
	case state != loaded:
		return string(state)
	case h.linked(adminUnits, unit):
		return "enabled"
	case h.linked(runtimeUnits, unit):
		return "enabled-runtime"
	case h.static(name):
		return "static"
	}
	return "disabled"
}

// StartsAtBoot reports whether a unit would run after a reboot.
func (h *Host) StartsAtBoot(unit string) bool {
	if h.resolve(adminUnits+"/"+unit, true) == devNull || !h.linked(adminUnits, unit) {
		return false
	}
	return h.lookup(adminUnits+"/"+unit).kind != absent || h.lookup(vendorUnits+"/"+unit).kind != absent
}
