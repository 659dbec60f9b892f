package location

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// hidden reports whether a name begins as the names of tools' own files do.
func hidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !isPartition(name) || name == "lost+found"
}

// isPartition reports whether a name is column=value. It excludes _tmp.NAME, which Hive fills and then renames to NAME.
func isPartition(name string) bool {
	return strings.Contains(name, "=") && !strings.HasPrefix(name, "_tmp.") && !strings.HasPrefix(name, "_task_tmp.")
}

// A marker is the text that a tool puts in the names of its temporary or auxiliary files.
type marker struct {
	text string
	// shape is what the name must match. If it is nil, the name must end in the text.
	shape *regexp.Regexp
}

func wholeName(name string) marker {
	return marker{name, regexp.MustCompile(`^` + regexp.QuoteMeta(name) + `$`)}
}

func (t marker) marks(name string) bool {
	if t.shape == nil {
		return strings.HasSuffix(name, t.text)
	}
	return strings.Contains(name, t.text) && t.shape.MatchString(name)
}

// leftovers mark files that are certainly unfinished, or certainly not data. Wildcards skip them.
var leftovers = []marker{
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

// suspects mark files that may be unfinished or spare copies, but may also be data. They are refused, not skipped.
var suspects = []marker{
	{".tmp", regexp.MustCompile(`\.[a-zA-Z]\w*\.tmp$`)},
	{".part", regexp.MustCompile(`\.[a-zA-Z]\w*\.part$`)},
	{".partial", regexp.MustCompile(`\.[a-zA-Z]\w*\.partial$`)},
	{text: "~"},
}

// hasUnspelt reports whether the name has one of the markers, and the segment's pattern does not spell that marker out.
func (s segment) hasUnspelt(markers []marker, name string) bool {
	return slices.ContainsFunc(markers, func(t marker) bool { return t.marks(name) && !strings.Contains(s.pattern, t.text) })
}

// skips reports whether the segment's wildcards pass over a name.
func (s segment) skips(name string) bool {
	return s.prefix == "" && hidden(name) || s.hasUnspelt(leftovers, name)
}

// Suspects reports whether a file that the glob matches may be unfinished or a spare copy, to judge by a part of its name
// that the glob does not spell out.
func (g Glob) Suspects(file string) bool { return g.suspects(path.Base(file), suspects) }

// AwaitsRename is Suspects for a Stream, which would read such a file once under each name. It can afford to suspect
// more names, and those of the file's folders too, since it only passes them over.
func (g Glob) AwaitsRename(file string) bool {
	folders, name := path.Split(file)
	for folder := range strings.SplitSeq(folders, "/") {
		asksForIt := func(s segment) bool {
			return s.matches(folder) && (s.pattern == "" || !s.hasUnspelt(temporaries, folder))
		}
		if anyName.hasUnspelt(temporaries, folder) && !isPartition(folder) && !slices.ContainsFunc(g.segments, asksForIt) {
			return true
		}
	}
	return g.suspects(name, temporaries)
}

var temporaries = []marker{
	{text: ".tmp"}, {text: ".TMP"}, {text: ".temp"}, {text: ".part"}, {text: ".partial"}, {text: ".download"}, {text: ".uploading"}, {text: "~"},
}

func (g Glob) suspects(name string, markers []marker) bool {
	last := anyName
	if n := len(g.segments); n > 0 && g.segments[n-1].matches(name) {
		last = g.segments[n-1]
	}
	return last.pattern != "" && (last.hasUnspelt(markers, name) || isAWSDownload(name) && !strings.HasSuffix(last.pattern, path.Ext(name)))
}

// isAWSDownload reports whether a name ends like an unfinished download of the AWS CLI: in eight hexadecimal digits
// of mixed case. Digits of a single case do not count, since dates and hashes look the same.
func isAWSDownload(name string) bool {
	dot := strings.LastIndexByte(name, '.')
	digits := name[dot+1:]
	return dot > 0 && len(digits) == 8 && strings.Trim(digits, "0123456789abcdefABCDEF") == "" &&
		strings.ContainsAny(digits, "abcdef") && strings.ContainsAny(digits, "ABCDEF")
}
