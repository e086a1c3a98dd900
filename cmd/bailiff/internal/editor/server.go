package editor

import (
	"bytes"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/policy"
)

// maxRequestBytes has room for the largest policy, written as a JSON string.
const maxRequestBytes = 4 * document.MaxBytes

// A Server is the editor of one policy file.
type Server struct {
	Path             string
	Tools            Tools
	TrustAnnotations bool
	Describe         func(policy.Comparison) Comparison
	Saved            func() // called after each save

	saving sync.Mutex
}

// Handler serves the page, which holds no data, to anyone on this machine. All
// else is only for the page itself, with token as its bearer token.
func (s *Server) Handler(token string) (http.Handler, error) {
	var page bytes.Buffer
	contentPolicy, err := writePage(&page, nil, nil)
	if err != nil {
		return nil, err
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write(page.Bytes())
	})
	routes.Handle("POST /open", route(token, s.open))
	routes.Handle("POST /check", route(token, s.check))
	routes.Handle("POST /try", route(token, s.try))
	routes.Handle("POST /save", route(token, s.save))

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy+"; frame-ancestors 'none'")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		host := (&url.URL{Host: r.Host}).Hostname()
		switch origin := r.Header.Get("Origin"); {
		case host != "localhost" && !net.ParseIP(host).IsLoopback():
			http.Error(w, "The editor answers only to a loopback address.", http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host:
			http.Error(w, "The editor answers only to its own page.", http.StatusForbidden)
		default:
			routes.ServeHTTP(w, r)
		}
	}), nil
}

// route serves a function as JSON, and its error as text for the user.
func route[Request, Reply any](token string, answer func(context.Context, Request) (Reply, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			http.Error(w, "Open the whole address that bailiff edit printed, with the part after #.", http.StatusUnauthorized)
			return
		}
		var request Request
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(&request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		reply, err := answer(r.Context(), request)
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(reply) // fails only if the browser has gone
	}
}

type openReply struct {
	opening
	Key string `json:"key"` // under which the tab keeps its work
}

func (s *Server) open(context.Context, struct{}) (openReply, error) {
	file, err := reread(s.Path)
	return openReply{s.Tools.opening(file), s.Path}, err
}

type saveRequest struct {
	Text         string `json:"text"`
	Version      string `json:"version"` // of the file that the user means to replace
	LoseComments bool   `json:"lose_comments"`
}

func (s *Server) save(_ context.Context, request saveRequest) (File, error) {
	s.saving.Lock()
	defer s.saving.Unlock()
	file, err := reread(s.Path)
	if err != nil {
		return File{}, err
	}
	source, lost, err := file.rewritten(request.Text)
	switch {
	case err != nil:
	case file.Version != request.Version:
		err = errors.New("it has changed on disk")
	case len(lost) > 0 && !request.LoseComments:
		err = errors.New("it would lose comments")
	default:
		file, err = file.replace(s.Path, source)
	}
	if err != nil {
		return File{}, fmt.Errorf("%s is not saved: %w", s.Path, err)
	}
	s.Saved()
	return file, nil
}
