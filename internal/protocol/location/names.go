package location

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// hidden reports whether a name is one that tools keep for themselves by how it begins.
func hidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !isPartition(name) || name == "lost+found"
}

// isPartition reports whether a name is column=value. Hive fills _tmp.NAME before it renames it to NAME.
func isPartition(name string) bool {
	return strings.Contains(name, "=") && !strings.HasPrefix(name, "_tmp.") && !strings.HasPrefix(name, "_task_tmp.")
}

// A trace is the text by which a tool marks a name.
type trace struct {
	text string
	// shape is what the name must match. Without one, the name ends in the text.
	shape *regexp.Regexp
}

func wholeName(name string) trace {
	return trace{name, regexp.MustCompile(`^` + regexp.QuoteMeta(name) + `$`)}
}

func (t trace) marks(name string) bool {
	if t.shape == nil {
		return strings.HasSuffix(name, t.text)
	}
	return strings.Contains(name, t.text) && t.shape.MatchString(name)
}

// leftovers are certainly unfinished, or certainly no data.
var leftovers = []trace{
	{text: "._COPYING_"},    // hadoop fs -put
	{text: "_$folder$"},     // a folder, to EMR, s3n and s3fs
	{text: ".inprogress"},   // Spark's event logs
	{text: ".csv.metadata"}, // Athena
	{text: ".txt.metadata"},
	{text: ".gstmp"},      // gsutil
	{text: ".filepart"},   // WinSCP
	{text: ".crdownload"}, // Chrome and Edge
	{text: ":Zone.Identifier"},
	{".partial", regexp.MustCompile(`\.[0-9a-f]{8}\.partial$`)}, // rclone
	{".tmp", regexp.MustCompile(`\.\d{13}(\.\w+)*\.tmp$`)},      // Flume
	{"~", regexp.MustCompile(`\.\w+~$|\.~\d+~$`)},               // backups of editors, cp and rsync
	{"#", regexp.MustCompile(`^#.+\.\w+#$`)},                    // Emacs
	{"~$", regexp.MustCompile(`^~\$`)},                          // Office's locks
	wholeName("Thumbs.db"), wholeName("desktop.ini"), wholeName("Icon\r"), wholeName("@eaDir"),
	wholeName("$RECYCLE.BIN"), wholeName("System Volume Information"),
}

// doubtful are what tools call unfinished files and spare copies, but people also call data.
var doubtful = []trace{
	{".tmp", regexp.MustCompile(`\.[a-zA-Z]\w*\.tmp$`)},
	{".part", regexp.MustCompile(`\.[a-zA-Z]\w*\.part$`)},
	{".partial", regexp.MustCompile(`\.[a-zA-Z]\w*\.partial$`)},
	{text: "~"},
}

// overlooks reports whether the name has one of the traces, and the segment does not spell that out.
func (s segment) overlooks(traces []trace, name string) bool {
	return slices.ContainsFunc(traces, func(t trace) bool { return t.marks(name) && !strings.Contains(s.pattern, t.text) })
}

// skips reports whether the segment's wildcards pass over a name.
func (s segment) skips(name string) bool {
	return s.prefix == "" && hidden(name) || s.overlooks(leftovers, name)
}

// Doubts reports whether a file that the glob matches may be unfinished or a spare copy, to judge by a part of its name
// that the glob does not spell out.
func (g Glob) Doubts(name string) bool {
	last := anyName
	if n := len(g.segments); n > 0 && g.segments[n-1].matches(name) {
		last = g.segments[n-1]
	}
	return last.pattern != "" && (last.overlooks(doubtful, name) || isAWSDownload(name) && !strings.HasSuffix(last.pattern, path.Ext(name)))
}

// isAWSDownload reports whether a name ends as the AWS CLI's do until they are complete: in eight hexadecimal
// digits of either case. Those of one case are left alone, since dates and hashes look the same.
func isAWSDownload(name string) bool {
	dot := strings.LastIndexByte(name, '.')
	digits := name[dot+1:]
	return dot > 0 && len(digits) == 8 && strings.Trim(digits, "0123456789abcdefABCDEF") == "" &&
		strings.ContainsAny(digits, "abcdef") && strings.ContainsAny(digits, "ABCDEF")
}
