package local

import (
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestAPodGetsWhatItAsksForOrIsToldWhyNot(t *testing.T) {
	dir := t.TempDir()
	mounts := func(volume, path string) string {
		return "{volumes: [{name: v, " + volume + "}], containers: [{name: task, volumeMounts: [{name: v, mountPath: " + path + "}]}]}"
	}
	const claim = "persistentVolumeClaim: {claimName: data}"
	for spec, want := range map[string]struct{ warning, refusal string }{
		mounts(claim, "/mnt/millrace/data"):                                      {},
		mounts(claim, dir):                                                       {},
		mounts("hostPath: {path: "+dir+"}", dir):                                 {},
		mounts(claim, "/"):                                                       {refusal: "use pvc://data/PATH"},
		mounts(claim, dir+", subPath: part"):                                     {refusal: "use pvc://data/PATH"},
		mounts("hostPath: {path: /}", dir):                                       {refusal: "at that same path"},
		mounts("configMap: {name: m}", dir):                                      {refusal: "the Job's files"},
		mounts("configMap: {name: m}", "/var/run/millrace/mine"):                 {refusal: "the Job's files"},
		mounts("configMap: {name: m}", "/var/run/millrace/watched/0"):            {},
		"{nodeName: node1, containers: [{name: task}]}":                          {},
		"{nodeName: worker, containers: [{name: task}]}":                         {refusal: "has no node worker"},
		mounts("secret: {secretName: s}", dir):                                   {refusal: "env or envFrom"},
		mounts("projected: {}", dir):                                             {refusal: "in env or in the Job's files"},
		mounts("emptyDir: {}", dir+"/absent"):                                    {refusal: "use $TMPDIR"},
		mounts("emptyDir: {}", dir):                                              {warning: "this machine's own " + dir},
		"{containers: [{name: task}, {name: proxy}]}":                            {warning: "container proxy does not run"},
		"{containers: [{name: task, workingDir: " + dir + "/absent}]}":           {warning: "has no workingDir"},
		"{containers: [{name: task, resources: {limits: {nvidia.com/gpu: 1}}}]}": {warning: "sets no nvidia.com/gpu aside"},
	} {
		g, pod := NewWithT(t), &corev1.Pod{}
		g.Expect(yaml.UnmarshalStrict([]byte(spec), &pod.Spec)).To(Succeed())
		warnings, err := review(pod, map[string]string{"data": dir}, []string{"node1"})
		g.Expect(strings.Join(warnings, "")).To(ContainSubstring(want.warning), spec)
		g.Expect(len(warnings) > 0).To(Equal(want.warning != ""), spec)
		if want.refusal == "" {
			g.Expect(err).NotTo(HaveOccurred(), spec)
		} else {
			g.Expect(err).To(MatchError(ContainSubstring(want.refusal)), spec)
		}
	}
}

func TestAProcessStartsInItsWorkingDirIfTheMachineHasIt(t *testing.T) {
	claims := t.TempDir()
	for asked, want := range map[string]string{
		"": "home", "/": "/", claims + "/absent": "home", "/mnt/millrace/unmounted/x": "home",
		"/mnt/millrace/data": filepath.Join(claims, "data"), "/mnt/millrace/data/x": filepath.Join(claims, "data/x"),
	} {
		pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{WorkingDir: asked}}}}
		pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
		NewWithT(t).Expect(workingDir(pod, "home", claims)).To(Equal(want))
	}
}

func TestOnlyAClusterThatHasEndedPassesOnItsID(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	lease := func() (string, func() error) {
		id, release, err := leaseInstallation(dir)
		g.Expect(err).NotTo(HaveOccurred())
		t.Cleanup(func() { _ = release() })
		return id, release
	}
	first, release := lease()
	second, _ := lease()
	g.Expect(second).NotTo(Equal(first))
	g.Expect(release()).To(Succeed())
	third, _ := lease()
	g.Expect(third).To(Equal(first))
}
