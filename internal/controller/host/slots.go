package host

import (
	"container/list"
	"sync"
)

// slots limits how many hosts are in a step. A host that gets no slot does not wait for one,
// which would hold up its probes: it keeps its place in a line, and is woken when one is free.
type slots struct {
	wake func(host string)

	mu     sync.Mutex
	free   int
	line   list.List // of *waiter
	places map[string]*list.Element
}

type waiter struct {
	host  string
	woken bool
}

func newSlots(n int, wake func(host string)) *slots {
	return &slots{wake: wake, free: n, places: map[string]*list.Element{}}
}

func (s *slots) take(host string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch place := s.places[host]; {
	case s.free > 0:
		s.free--
		s.remove(host)
		return true
	case place == nil:
		s.places[host] = s.line.PushBack(&waiter{host: host})
	default:
		place.Value.(*waiter).woken = false
	}
	return false
}

func (s *slots) give() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free++
	s.wakeFirst()
}

// passed follows each pass of a host. One that was woken and has not asked again wants no slot any more.
func (s *slots) passed(host string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if place := s.places[host]; place != nil && place.Value.(*waiter).woken {
		s.remove(host)
		s.wakeFirst()
	}
}

func (s *slots) remove(host string) {
	if place := s.places[host]; place != nil {
		s.line.Remove(place)
		delete(s.places, host)
	}
}

func (s *slots) wakeFirst() {
	for n, place := 0, s.line.Front(); n < s.free && place != nil; n, place = n+1, place.Next() {
		if w := place.Value.(*waiter); !w.woken {
			w.woken = true
			s.wake(w.host)
		}
	}
}
