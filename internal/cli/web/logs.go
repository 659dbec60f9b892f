package web

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"mime"
	"net/http"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/cli/web/logbuffer"
	"github.com/millrace-dev/millrace/internal/protocol/readable"
)

// logPace answers a reader who scrolls or types at once, and does not ask the operator each time.
var logPace = pace{rest: 500 * time.Millisecond, wait: 200 * time.Millisecond}

// logViewer answers the log panel. The log stays here, and the page gets only the lines around the place that it shows.
type logViewer struct {
	source Source
	logs   watches[inspect.LogLine, openLog]
}

func serveLogs(mux *http.ServeMux, source Source) {
	v := &logViewer{source: source}
	mux.Handle("GET /{secret}/api/jobs/{namespace}/{name}/logs", asJSON(v.window))
	mux.HandleFunc("GET /{secret}/api/jobs/{namespace}/{name}/logs/download", v.download)
}

// openLog is the lines that have been read so far.
type openLog struct {
	mu     sync.Mutex
	buffer logbuffer.Buffer
}

func (l *openLog) add(line inspect.LogLine) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.buffer.Add(line)
}

// open returns the log of a task or a job, with all its steps and attempts, and starts to read its new lines.
func (v *logViewer) open(ctx context.Context, q logQuery) (*openLog, progress) {
	q.filter = logbuffer.Filter{}
	key := fmt.Sprint(q.namespace, "/", q.name, "/", q.job, "/", q.failed)
	for _, number := range []*uint32{q.stage, q.task} {
		if key += "/"; number != nil {
			key += fmt.Sprint(*number)
		}
	}
	w := v.logs.get(key, func(warn func(string)) inspect.Reader[inspect.LogLine] { return q.reader(v.source, warn) })
	return &w.state, w.refresh(ctx, logPace, w.state.add)
}

// logWindow answers the panel.
type logWindow struct {
	logbuffer.Window
	Parts []logbuffer.Part `json:"parts,omitempty"`
	// Matches counts the lines that have the text that is looked for.
	Matches uint64 `json:"matches"`
	// Found is the match that a seek has gone to.
	Found *logMatch `json:"found,omitempty"`
	// Loading is set until the log has been read once.
	Loading bool `json:"loading"`
	// Dropped counts the oldest lines, for which there was no room.
	Dropped uint64   `json:"dropped"`
	Gaps    []string `json:"gaps,omitempty"`
}

// logMatch is a line's number, and its position among the matches, from 1.
type logMatch struct {
	Line     uint64 `json:"line"`
	Position uint64 `json:"position"`
}

// window returns the lines around a `row` or the number of a `line`, or else the last ones. `find` is text to look for,
// `only` leaves out the lines that lack it, and `seek` goes from the line to the `next` or `previous` one that has it.
func (v *logViewer) window(r *http.Request) (logWindow, error) {
	q, queryErr := parseLogQuery(r)
	row, rowErr := wholeNumber[uint64](r, "row")
	line, lineErr := wholeNumber[uint64](r, "line")
	if err := cmp.Or(queryErr, rowErr, lineErr); err != nil {
		return logWindow{}, err
	}
	log, read := v.open(r.Context(), q)
	log.mu.Lock()
	defer log.mu.Unlock()
	if err := r.Context().Err(); err != nil { // Each key that is typed ends the request before it, which then needs no search.
		return logWindow{}, err
	}

	answer := logWindow{Parts: log.buffer.Parts(), Loading: !read.loaded, Dropped: log.buffer.Dropped()}
	for _, gap := range read.unread {
		answer.Gaps = append(answer.Gaps, readable.Text(gap))
	}
	if read.slow {
		answer.Gaps = append(answer.Gaps, "still waiting for lines from the operator")
	}
	shown := log.buffer.View(q.filter)
	if q.filter.Text = r.FormValue("find"); q.filter.Text != "" {
		matches := log.buffer.View(q.filter)
		if answer.Matches = matches.Rows(); r.FormValue("only") == "true" {
			shown = matches
		}
		if direction := r.FormValue("seek"); direction != "" && answer.Matches > 0 {
			answer.Found = seek(matches, line, direction == "previous")
			line = &answer.Found.Line
		}
	}
	switch {
	case line != nil:
		answer.Window = shown.Around(shown.RowOf(*line))
	case row != nil:
		answer.Window = shown.Around(*row)
	default:
		answer.Window = shown.Around(shown.Rows())
	}
	return answer, nil
}

// seek finds the match after or before a line, and goes round at the ends. With no line it finds the first or the last.
func seek(matches *logbuffer.View, line *uint64, backwards bool) *logMatch {
	var row uint64
	switch {
	case line != nil && backwards:
		row = matches.RowOf(*line)
	case line != nil:
		row = matches.RowOf(*line + 1)
	}
	if backwards {
		row += matches.Rows() - 1
	}
	row %= matches.Rows()
	return &logMatch{Line: matches.Line(row).Number, Position: row + 1}
}

// download reads the stores anew, so the file also has the lines for which the buffer had no room.
func (v *logViewer) download(w http.ResponseWriter, r *http.Request) {
	q, err := parseLogQuery(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	name := q.name
	if q.filter.Step != "" {
		name += "-" + q.filter.Step
	}
	if q.task != nil {
		name += fmt.Sprint("-task-", *q.task)
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name + ".log"}))

	out := bufio.NewWriter(w) // It keeps its first error for the next write.
	warn := func(warning string) { _, _ = fmt.Fprintln(out, "millrace:", readable.Text(warning)) }
	var text []byte
	err = q.reader(v.source, warn)(r.Context(), func(line inspect.LogLine) error {
		text = append(line.Time.UTC().AppendFormat(text[:0], "2006-01-02T15:04:05.000Z"), ' ')
		text = line.AppendReadable(line.AppendPrefix(text))
		_, err := out.Write(text)
		return err
	})
	if cmp.Or(err, out.Flush()) != nil {
		panic(http.ErrAbortHandler) // The browser then shows that the download failed, and keeps no file that looks whole.
	}
}
