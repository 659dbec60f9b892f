package web

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/zeebo/xxh3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/millrace-dev/millrace/internal/protocol/readable"
)

// clusterPatience ends a poll that the API server does not answer, so that the page can try a new one.
const clusterPatience = 10 * time.Second

// asJSON sends an answer, unless the page says that it has the same one already.
func asJSON[T any](answer func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body []byte
		value, err := answer(r)
		if err == nil {
			body, err = json.Marshal(value)
		}
		switch tag := fmt.Sprintf(`"%x"`, xxh3.Hash(body)); {
		case apierrors.IsNotFound(err):
			http.Error(w, readable.Text(err.Error()), http.StatusNotFound)
		case apierrors.IsBadRequest(err):
			http.Error(w, readable.Text(err.Error()), http.StatusBadRequest)
		case err != nil:
			http.Error(w, readable.Text(err.Error()), http.StatusBadGateway)
		case r.Header.Get("If-None-Match") == tag:
			w.WriteHeader(http.StatusNotModified)
		default:
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("ETag", tag)
			_, _ = w.Write(body) // A failure means that the browser has gone.
		}
	}
}

// polled prepares an answer that the page asks for again and again. It is null for an object that does not exist,
// which is news and no error. All its strings are readable, so that no field can be forgotten.
func polled[T any](answer func(*http.Request) (T, error)) func(*http.Request) (json.RawMessage, error) {
	return func(r *http.Request) (json.RawMessage, error) {
		ctx, cancel := context.WithTimeout(r.Context(), clusterPatience)
		defer cancel()
		value, err := answer(r.WithContext(ctx))
		if apierrors.IsNotFound(err) {
			return json.RawMessage("null"), nil
		} else if err != nil {
			return nil, err
		}
		encoded, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		return withReadableStrings(encoded)
	}
}

// withReadableStrings applies readable.Text to each string of valid JSON.
func withReadableStrings(encoded []byte) ([]byte, error) {
	result := make([]byte, 0, len(encoded))
	for start := bytes.IndexByte(encoded, '"'); start >= 0; start = bytes.IndexByte(encoded, '"') {
		end, plain := start+1, true
		for ; encoded[end] != '"'; end++ {
			plain = plain && encoded[end] != '\\' && encoded[end] <= '~'
			if encoded[end] == '\\' {
				end++
			}
		}
		literal := encoded[start : end+1]
		if !plain {
			var text string
			err := json.Unmarshal(literal, &text)
			if err == nil {
				literal, err = json.Marshal(readable.Text(text))
			}
			if err != nil {
				return nil, err
			}
		}
		result, encoded = append(append(result, encoded[:start]...), literal...), encoded[end+1:]
	}
	return append(result, encoded...), nil
}
