package scale

import (
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// gauges keep the highest values seen.
type gauges struct {
	mu            sync.Mutex
	largestObject int
	peakResident  float64
	sampledAt     time.Time
}

// usage is the operator's use of resources, as its own metrics report it.
type usage struct {
	at                    time.Time
	cpu, heap, goroutines float64
}

func (c *cluster) watchSizes() {
	weigh := func(object any) {
		data, _ := json.Marshal(object) // API types always marshal.
		c.mu.Lock()
		defer c.mu.Unlock()
		c.largestObject = max(c.largestObject, len(data))
	}
	for _, kind := range []client.Object{&v1alpha1.Job{}, &v1alpha1.Stage{}, &v1alpha1.TaskSet{}} {
		informer, err := c.cache.GetInformer(c.ctx, kind)
		c.check(err)
		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: weigh, UpdateFunc: func(_, object any) { weigh(object) }})
		c.check(err)
	}
}

func (c *cluster) usage() usage {
	metrics := c.get(http.DefaultClient, "http://"+c.metrics+"/metrics")
	value := func(name string) float64 {
		return c.sum(metrics, func(line string) bool { return strings.HasPrefix(line, name+" ") })
	}
	c.peakResident, c.sampledAt = max(c.peakResident, value("process_resident_memory_bytes")), time.Now()
	return usage{time.Now(), value("process_cpu_seconds_total"), value("go_memstats_heap_alloc_bytes"), value("go_goroutines")}
}

// liveUsage is usage after two garbage collections. The second frees what the first left in sync.Pools.
func (c *cluster) liveUsage() usage {
	for range 2 {
		c.get(http.DefaultClient, "http://"+c.pprof+"/debug/pprof/heap?gc=1")
	}
	return c.usage()
}

var (
	write = regexp.MustCompile(`^apiserver_request_total\{.*verb="(POST|PUT|PATCH|APPLY|DELETE|DELETECOLLECTION)"`)
	// Tokens are requested and reviewed for pods, so they are left out too.
	forPods = regexp.MustCompile(`resource="(pods|serviceaccounts|tokenreviews)"`)
)

// apiWrites counts every write that the API server has received, except writes for pods.
func (c *cluster) apiWrites() float64 {
	admin, err := rest.HTTPClientFor(c.config)
	c.check(err)
	metrics := c.get(admin, strings.TrimSuffix(c.config.Host, "/")+"/metrics")
	return c.sum(metrics, func(line string) bool { return write.MatchString(line) && !forPods.MatchString(line) })
}

func (c *cluster) sum(metrics string, counts func(line string) bool) (total float64) {
	for line := range strings.SplitSeq(metrics, "\n") {
		if counts(line) {
			value, err := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64)
			c.check(err)
			total += value
		}
	}
	if total == 0 {
		c.b.Fatal("a metric is missing")
	}
	return total
}

func (c *cluster) get(via *http.Client, url string) string {
	response, err := via.Get(url)
	c.check(err)
	body, err := io.ReadAll(response.Body)
	c.check(err)
	c.check(response.Body.Close())
	if response.StatusCode != http.StatusOK {
		c.b.Fatalf("GET %s: %s", url, response.Status)
	}
	return string(body)
}
