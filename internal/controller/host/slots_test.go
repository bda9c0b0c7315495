package host

import (
	"slices"
	"strconv"
	"testing"
)

func TestSlotsWakeHostsInTheOrderInWhichTheyAsked(t *testing.T) {
	var woken, want []string
	s := newSlots(1, func(host string) { woken = append(woken, host) })
	s.take("first")
	for i := range 20 {
		want = append(want, strconv.Itoa(i))
		if s.take(want[i]) || s.take(want[0]) { // Asking again loses no place.
			t.Fatal("a slot was given twice")
		}
	}
	for range want {
		if s.give(); !s.take(woken[len(woken)-1]) {
			t.Fatal("a host was woken for nothing")
		}
	}
	if !slices.Equal(woken, want) {
		t.Errorf("woke %v, want %v", woken, want)
	}
}

func TestHostsThatWantNoSlotAnyMoreDoNotHoldUpTheLine(t *testing.T) {
	var woken []string
	s := newSlots(1, func(host string) { woken = append(woken, host) })
	want := []string{"deleted", "deleted too", "overtaken", "overtaken"}
	for _, host := range []string{"first", "deleted", "deleted too", "overtaken", "last"} {
		s.take(host)
		s.passed(host)
	}
	s.give()
	s.passed("deleted")
	s.passed("deleted too")
	s.take("newcomer")
	s.take("overtaken")
	s.passed("overtaken")
	if s.give(); !slices.Equal(woken, want) {
		t.Errorf("woke %q, want %q", woken, want)
	}
}
