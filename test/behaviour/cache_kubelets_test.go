//go:build e2e

package behaviour

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/test/harness"
)

// Only a real kubelet mounts ConfigMaps.
func TestCacheFollowsMountedConfigMaps(t *testing.T) {
	ns := harness.New(t)
	var maps []*corev1.ConfigMap
	for _, name := range []string{"whole", "part", "projected"} {
		maps = append(maps, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"rate": "1"}})
		ns.Create(maps[len(maps)-1])
	}
	expectRun := cachedRunChecker(t, ns, `
podTemplate:
  spec:
    volumes:
    - {name: whole, configMap: {name: whole}}
    - {name: part, configMap: {name: part}}
    - name: projected
      projected:
        sources:
        - configMap: {name: projected}
        - serviceAccountToken: {path: token}
        - downwardAPI: {items: [{path: pod/name, fieldRef: {fieldPath: metadata.name}}]}
    containers:
    - name: task
      volumeMounts:
      - {name: whole, mountPath: /whole}
      - {name: part, mountPath: /etc/rate, subPath: rate}
      - {name: projected, mountPath: /projected}
steps: [{name: kept, count: 1, script: 'cat /whole/rate /etc/rate /projected/rate; echo', cache: {}, collect: true}]`)
	expectRun("111\n", false)
	expectRun("111\n", true)
	for i, want := range []string{"211\n", "221\n", "222\n"} {
		maps[i].Data["rate"] = "2"
		ns.Must(ns.Client.Update(t.Context(), maps[i]))
		expectRun(want, false)
	}
}
