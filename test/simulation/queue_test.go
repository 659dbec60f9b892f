package simulation

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/millrace-dev/millrace/controllers"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
)

// controller runs a reconciler as controller-runtime would: a request is never reconciled twice at
// once, and wakes that arrive before it starts are merged.
type controller struct {
	controllers.Controller
	operator *operator
	watches  [kinds]bool
	backoff  workqueue.TypedRateLimiter[reconcile.Request]
	queue    map[reconcile.Request]*queueEntry
}

var unlogged = logr.NewContext(context.Background(), logr.Discard())

type queueEntry struct {
	queued, running bool
	// timer is when the earliest requeue is due.
	timer time.Duration
}

func (o *operator) startControllers(all []controllers.Controller) {
	for _, each := range all {
		c := &controller{Controller: each, operator: o, backoff: controllers.NewRateLimiter(), queue: map[reconcile.Request]*queueEntry{}}
		for _, watched := range c.Watches {
			c.watches[kindOf(watched)] = true
		}
		if o.controllers = append(o.controllers, c); c.WokenAs == 0 {
			c.add(reconcile.Request{})
		}
	}
	// A new cache reports every object as added.
	for n := range o.world.jobs {
		if job := o.cache.job(n); job != nil {
			o.notify(job)
		}
		for i := range o.cache.pods[n] {
			o.notify(&o.cache.pods[n][i])
		}
	}
	for _, j := range o.world.batches {
		if job := o.cache.jobOf(j); job != nil {
			o.notify(job)
		}
	}
	for i := range o.cache.streams {
		o.notify(&o.cache.streams[i])
	}
}

// notify wakes the controllers that watch an object that has changed in the cache.
func (o *operator) notify(changed client.Object) {
	k := kindOf(changed)
	for _, c := range o.controllers {
		if c.watches[k] {
			for _, request := range c.Requests(changed) {
				c.add(request)
			}
		}
	}
}

func (o *operator) wake(reconcilers coordinator.Reconciler, name types.NamespacedName) {
	for _, c := range o.controllers {
		if c.WokenAs&reconcilers != 0 {
			c.add(reconcile.Request{NamespacedName: name})
		}
	}
}

func (c *controller) add(request reconcile.Request) {
	o, entry := c.operator, c.queue[request]
	if entry == nil {
		entry = &queueEntry{}
		c.queue[request] = entry
	}
	if !entry.queued && !entry.running {
		o.after(o.world.briefly(ms, 25*ms), func() { o.workers.spawn(func() { c.reconcile(request, entry) }) })
	}
	entry.queued = true
}

func (c *controller) reconcile(request reconcile.Request, entry *queueEntry) {
	o := c.operator
	entry.queued, entry.running = false, true
	result, err := c.Reconcile(unlogged, request)
	if err != nil {
		o.world.checkError(c.Name, err)
		result.RequeueAfter = c.backoff.When(request)
	} else {
		c.backoff.Forget(request)
	}
	if entry.running = false; entry.queued {
		entry.queued = false
		c.add(request)
	}
	if now := o.world.clock; result.RequeueAfter > 0 && (entry.timer <= now || now+result.RequeueAfter < entry.timer) {
		due := now + result.RequeueAfter
		entry.timer = due
		o.after(result.RequeueAfter, func() {
			if entry.timer == due {
				c.add(request)
			}
		})
	}
}
