package sim

// An Event is something that the contract may object to.
type Event struct {
	Kind EventKind
	// Subject is a unit, a path or a command.
	Subject string
}

// An EventKind says what happens to an event's subject.
type EventKind int

// The kinds of event.
const (
	Starts EventKind = iota
	Stops
	Enables
	Disables
	Writes
	Removes
	// Destroys is a command that is known to uninstall or reset.
	Destroys
	// Hides is an unknown command that could do anything.
	Hides
)

func (h *Host) emit(kind EventKind, subject string) {
	if h.Watch != nil {
		h.Watch(Event{kind, subject})
	}
}
