package docs_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
	"unicode"

	. "github.com/onsi/gomega"
)

// repository is the root that every path in these tests starts from.
var repository = os.DirFS("../..")

var (
	fencedCode = regexp.MustCompile("(?ms)^( *)```(\\w*)\n(.*?)^ *```$")
	inlineCode = regexp.MustCompile("`[^`\n]*`")
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	linkTarget = regexp.MustCompile(`\]\(([^)\s]+)\)`)
)

// page is the text of a Markdown file.
type page string

// readPages returns the project's own Markdown files, by path.
func readPages(t *testing.T) map[string]page {
	g := NewWithT(t)
	pages := map[string]page{}
	g.Expect(fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		switch entry.Name() {
		case ".git", "bin", "dist", "node_modules", "testdata":
			if entry.IsDir() {
				return fs.SkipDir
			}
		}
		if path.Ext(name) != ".md" {
			return nil
		}
		text, err := fs.ReadFile(repository, name)
		pages[name] = page(text)
		return err
	})).To(Succeed())
	g.Expect(pages).To(HaveKey("README.md"))
	return pages
}

func (p page) prose() string {
	return fencedCode.ReplaceAllString(string(p), "")
}

// links returns the targets of the links that stay in the repository.
func (p page) links() []string {
	var targets []string
	for _, match := range linkTarget.FindAllStringSubmatch(inlineCode.ReplaceAllString(p.prose(), ""), -1) {
		if !strings.Contains(match[1], "://") {
			targets = append(targets, match[1])
		}
	}
	return targets
}

// anchors returns the names that GitHub gives the headings. It numbers those that repeat.
func (p page) anchors() []string {
	var anchors []string
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(p.prose(), -1) {
		anchor := strings.Map(anchorRune, linkTarget.ReplaceAllString(match[1], ""))
		if seen[anchor]++; seen[anchor] > 1 {
			anchor = fmt.Sprintf("%s-%d", anchor, seen[anchor]-1)
		}
		anchors = append(anchors, anchor)
	}
	return anchors
}

func anchorRune(r rune) rune {
	switch {
	case r == ' ':
		return '-'
	case r == '-', r == '_', unicode.IsLetter(r), unicode.IsDigit(r):
		return unicode.ToLower(r)
	}
	return -1
}

// yamlBlocks returns the fenced YAML, without the indentation that a list gives it.
func (p page) yamlBlocks() []string {
	var blocks []string
	for _, match := range fencedCode.FindAllStringSubmatch(string(p), -1) {
		if indent, language, code := match[1], match[2], match[3]; language == "yaml" {
			blocks = append(blocks, strings.ReplaceAll("\n"+code, "\n"+indent, "\n"))
		}
	}
	return blocks
}
