// Package docs_test checks the manual: its links, its index, and that its manifests are ones that other tests run.
package docs_test

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const index = "docs/README.md"

// resolve returns the file and the anchor that a link on the page from leads to.
func resolve(from, link string) (file, anchor string) {
	file, anchor, _ = strings.Cut(link, "#")
	if file == "" {
		return from, anchor
	}
	return path.Join(path.Dir(from), file), anchor
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	pages := readPages(t)
	anchors := map[string][]string{}
	for name, page := range pages {
		anchors[name] = page.anchors()
	}
	for name, page := range pages {
		for _, link := range page.links() {
			file, anchor := resolve(name, link)
			if _, err := fs.Stat(repository, file); err != nil {
				t.Errorf("%s links to %s, but there is no file %s", name, link, file)
			} else if anchor != "" && !slices.Contains(anchors[file], anchor) {
				t.Errorf("%s links to %s, but %s has no such heading", name, link, file)
			}
		}
	}
}

// linkedFiles returns the files that the named page links to.
func linkedFiles(pages map[string]page, name string) []string {
	var files []string
	for _, link := range pages[name].links() {
		file, _ := resolve(name, link)
		files = append(files, file)
	}
	return files
}

func TestTheIndexListsEveryPage(t *testing.T) {
	pages := readPages(t)
	listed := append(linkedFiles(pages, index), index)
	for name := range pages {
		if strings.HasPrefix(name, "docs/") && !slices.Contains(listed, name) {
			t.Errorf("%s does not list %s", index, name)
		}
	}
}

func TestEveryExampleIsListed(t *testing.T) {
	g := NewWithT(t)
	files, err := fs.Glob(repository, "examples/*.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(files).NotTo(BeEmpty())
	g.Expect(linkedFiles(readPages(t), "examples/README.md")).To(ContainElements(files))
}

var (
	commentLine  = regexp.MustCompile(`(?m)^#.*\n`)
	manifestKind = regexp.MustCompile(`(?m)^kind: (Job|Stream|Pool)$`)
)

// manifests returns the Jobs, Streams and Pools of some YAML, without the comments that introduce them.
func manifests(yaml string) []string {
	var found []string
	for document := range strings.SplitSeq(yaml, "\n---\n") {
		if manifestKind.MatchString(document) && strings.Contains(document, "apiVersion: millrace.dev/") {
			found = append(found, strings.TrimSpace(commentLine.ReplaceAllString(document, "")))
		}
	}
	return found
}

func TestEveryWholeManifestIsAnExample(t *testing.T) {
	g := NewWithT(t)
	files, err := fs.Glob(repository, "examples/*.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	var examples []string
	for _, file := range files {
		text, err := fs.ReadFile(repository, file)
		g.Expect(err).NotTo(HaveOccurred())
		examples = append(examples, manifests(string(text))...)
	}
	g.Expect(examples).NotTo(BeEmpty())

	for name, page := range readPages(t) {
		for _, block := range page.yamlBlocks() {
			for _, manifest := range manifests(block) {
				if !slices.Contains(examples, manifest) {
					t.Errorf("%s has a manifest that is in no file under examples/:\n%s", name, manifest)
				}
			}
		}
	}
}
