package simulation

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
)

// These checks hold that a Stream costs no more after many batches than after a few.

const (
	// mostRecords is more than a snapshot's worth of records, with those that stay behind it.
	mostRecords = 100
	idleSpan    = 8 * time.Second
)

// checkIdle is for a Stream that has published all its input, and gets no more.
func (w *world) checkIdle(s *mstream) {
	since, last := w.clock, ""
	calm := w.sometimes(func() bool {
		if surplus := w.surplus(s); surplus != "" {
			since, last = w.clock, surplus
		}
		// The next Look may still write a snapshot, or find out about the last fault.
		return w.clock > since+s.spec.Every.Duration+2*time.Second
	})
	if !w.runUntil(2*time.Minute, calm) {
		w.violate("stream %s is idle, but has %s", s.uid, last)
	}
	before := w.writes
	if w.runFor(idleSpan); w.writes > before {
		w.violate("stream %s is idle, but has made %d writes", s.uid, w.writes-before)
	}
}

// sometimes tests a condition four times a second, and not after every event.
func (w *world) sometimes(holds func() bool) func() bool {
	var next time.Duration
	return func() bool {
		if w.clock < next {
			return false
		}
		next = w.clock + 250*ms
		return holds()
	}
}

// surplus names something that an idle Stream should not have, or returns "".
func (w *world) surplus(s *mstream) string {
	object, jobs := s.object(), s.jobs()
	status := &object.Status
	states := slices.DeleteFunc(slices.Sorted(maps.Keys(w.outputs)), func(path string) bool { return !isState(path) })
	switch {
	case len(w.api.streams) > 1 || slices.ContainsFunc(w.unfinished(), func(j *job) bool { return w.api.jobOf(j) != nil }):
		return "company"
	case w.api.down || len(w.operators) > 1 || slices.ContainsFunc(w.pods, func(p *pod) bool {
		return p.ended || (p.node != nil && (p.node.cut || p.stream == nil || p.stream.frozen))
	}):
		return "a fault to get over"
	case status.ObservedGeneration != object.Generation || status.HandledRequest != object.Annotations[v1alpha1.RequestAnnotation]:
		return "an edit or a request to act on"
	case status.Phase != v1alpha1.PhaseIdle || status.Reason != "" || int(status.Batches) != len(w.publishers) || status.Lag == nil || *status.Lag != 0:
		return fmt.Sprintf("the status %s %s, with %d of %d batches", status.Phase, status.Reason, status.Batches, len(w.publishers))
	case len(jobs) > int(*s.spec.History):
		return fmt.Sprint(len(jobs), " Jobs")
	case len(states) > 1:
		return fmt.Sprint("the states ", states)
	case len(w.records) > mostRecords:
		return fmt.Sprint(len(w.records), " records")
	case w.leader == nil || w.leader.heldBatches() > 0:
		return "batches in the leader's memory"
	}
	for _, n := range w.nodes {
		for _, name := range n.store.disk.names() {
			if j := w.byUID[types.UID(name.Scope)]; j.mstream != nil && (w.api.jobOf(j) == nil || (j.status.Reason == "" && !j.failing)) {
				return "blocks of job " + name.Scope
			}
		}
	}
	return ""
}

// field reads what no caller has a use for, and so no package shows.
func field(value reflect.Value, names ...string) reflect.Value {
	for _, name := range names {
		value = reflect.Indirect(value).FieldByName(name)
	}
	return value
}

func (o *operator) heldBatches() int { return field(reflect.ValueOf(o.env), "held", "batches").Len() }

// remembered names something that the leader still has of Jobs and Streams, when none is left.
func (w *world) remembered() (what string) {
	if w.leader == nil {
		return ""
	} else if w.leader.heldBatches() > 0 {
		return "held batches"
	}
	w.leader.Do(func(c *coordinator.Coordinator) {
		for _, name := range []string{"jobs", "batches", "streams", "jobsByName", "sets", "pods", "producers"} {
			if field(reflect.ValueOf(c), name).Len() > 0 {
				what = "the coordinator's " + name
			}
		}
	})
	return what
}

// footprint counts the entries of all maps and slices that the leader's own code can reach.
func (o *operator) footprint() (entries int) {
	seen, model := map[uintptr]bool{}, reflect.TypeFor[operator]().PkgPath()
	var visit func(reflect.Value)
	visit = func(value reflect.Value) {
		switch value.Kind() {
		case reflect.Pointer:
			if !seen[value.Pointer()] {
				seen[value.Pointer()] = true
				visit(value.Elem())
			}
		case reflect.Interface:
			visit(value.Elem())
		case reflect.Struct:
			for i := 0; i < value.NumField() && value.Type().PkgPath() != model; i++ {
				visit(value.Field(i))
			}
		case reflect.Map, reflect.Slice:
			for _, element := range value.Seq2() {
				entries++
				visit(element)
			}
		}
	}
	for _, c := range o.controllers {
		visit(reflect.ValueOf(c.Reconciler))
	}
	visit(reflect.ValueOf(o.LockedCoordinator))
	return entries
}
