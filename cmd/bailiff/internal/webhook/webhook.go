// Package webhook posts the events of an approval queue to a URL.
package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/toolbailiff/bailiff/mcpmw/approval"
)

const (
	backlog        = 256
	attempts       = 4
	attemptTimeout = 10 * time.Second
	firstPause     = time.Second // and then four times the last
	longestPause   = 30 * time.Second
)

// Config says where events go, and what they hold.
type Config struct {
	URL    string // may hold a secret, so no error quotes it
	Secret string
	Page   string // the address of the approval page
	Values bool   // send the arguments, and what else may hold values

	Report    func(error)
	Transport http.RoundTripper // nil for the default
}

// A Sender delivers events one at a time, in order, from a goroutine of its own.
type Sender struct {
	config  Config
	client  http.Client
	waiting chan delivery

	closing chan struct{}
	abort   context.CancelFunc
	done    chan struct{}
}

type delivery struct {
	about string // for errors
	body  []byte
}

// Start returns a sender that runs until it is closed.
func Start(config Config) *Sender {
	ctx, abort := context.WithCancel(context.Background())
	s := &Sender{
		config: config, waiting: make(chan delivery, backlog), closing: make(chan struct{}), abort: abort, done: make(chan struct{}),
		client: http.Client{
			Transport: config.Transport, Timeout: attemptTimeout,
			// A redirect would take the event to an address that nobody chose.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	go s.run(ctx)
	return s
}

// Send adds an event to the backlog, or drops it if that is full. It never blocks.
func (s *Sender) Send(e approval.Event) {
	about := fmt.Sprintf("the webhook was not told that %s was %s", e.Request.ID, e.Type)
	body, err := s.encode(rand.Text(), e)
	if err == nil {
		select {
		case s.waiting <- delivery{about, body}:
			return
		default:
			err = fmt.Errorf("%d events are already waiting", backlog)
		}
	}
	s.config.Report(fmt.Errorf("%s: %w", about, err))
}

// Close gives the backlog up to grace to be delivered, and stops the sender.
func (s *Sender) Close(grace time.Duration) {
	defer s.abort()
	defer time.AfterFunc(grace, s.abort).Stop()
	close(s.closing)
	<-s.done
}

func (s *Sender) run(ctx context.Context) {
	defer close(s.done)
	for {
		select {
		case d := <-s.waiting:
			if err := s.deliver(ctx, d.body); err != nil {
				s.config.Report(fmt.Errorf("%s: %w", d.about, err))
			}
		case <-s.closing:
			if len(s.waiting) == 0 {
				return
			}
		}
	}
}

func (s *Sender) deliver(ctx context.Context, body []byte) error {
	for attempt, pause := 1, firstPause; ; attempt, pause = attempt+1, 4*pause {
		again, after, err := s.post(ctx, body)
		if !again || attempt == attempts {
			return err
		}
		select {
		case <-time.After(min(max(pause, after), longestPause)):
		case <-ctx.Done():
			return err
		}
	}
}

// post makes one attempt, and says whether and when another might succeed.
func (s *Sender) post(ctx context.Context, body []byte) (again bool, after time.Duration, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.config.URL, bytes.NewReader(body))
	if err != nil {
		return false, 0, errors.New("its URL is malformed")
	}
	now := time.Now().Unix()
	mac := hmac.New(sha256.New, []byte(s.config.Secret))
	fmt.Fprintf(mac, "%d.%s", now, body)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Bailiff-Signature", fmt.Sprintf("t=%d,v1=%x", now, mac.Sum(nil)))

	response, err := s.client.Do(request)
	if quotesURL, ok := errors.AsType[*url.Error](err); ok {
		err = quotesURL.Err
	}
	if err != nil {
		return true, 0, err
	}
	defer response.Body.Close()
	status := response.StatusCode
	if status/100 == 2 {
		return false, 0, nil
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	again = status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
	return again, time.Duration(seconds) * time.Second, fmt.Errorf("it answered %d", status)
}
