package ratelimit_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log"
	"time"

	"github.com/toolbailiff/bailiff/ratelimit"
)

func Example() {
	logins := ratelimit.Limiter{
		Store:  ratelimit.NewMemory(),
		Max:    2 * ratelimit.Unit,
		Window: ratelimit.Sliding(time.Minute),
	}
	now := time.Now()
	for range 3 {
		retryAfter, ok, err := logins.Allow(context.Background(), now, "ada")
		fmt.Println(ok, retryAfter, err)
	}
	// Output:
	// true 0s <nil>
	// true 0s <nil>
	// false 1m0s <nil>
}

// A payment counts against two limits together, and is given back if it fails.
func ExampleStore() {
	ctx, now := context.Background(), time.Now()
	store := ratelimit.NewMemory()

	charges := []ratelimit.Charge{{
		Key:    ratelimit.Key{Name: "spend", Subject: "ada", Window: ratelimit.Calendar(ratelimit.Day)},
		Amount: 1250 * ratelimit.Unit / 100,
		Max:    100 * ratelimit.Unit,
	}, {
		Key:    ratelimit.Key{Name: "attempts", Subject: "ada", Window: ratelimit.Sliding(time.Hour)},
		Amount: ratelimit.Unit,
		Max:    10 * ratelimit.Unit,
	}}
	ok, err := store.Reserve(ctx, ratelimit.Request{Now: now, Owner: "ada", Charges: charges})
	fmt.Println(ok, err)

	// The payment failed: give the money back, but not the attempt.
	if err := store.Refund(ctx, now, charges[:1]); err != nil {
		log.Fatal(err)
	}

	usage, err := store.Usage(ctx, now)
	if err != nil {
		log.Fatal(err)
	}
	for _, u := range usage {
		fmt.Println(u.Key.Name, u.Key.Subject, u.Used)
	}
	// Output:
	// true <nil>
	// attempts ada 1
}

func ExampleThrottle() {
	throttle := ratelimit.NewThrottle()
	now := time.Now()
	for range 3 {
		fmt.Println(throttle.Allow(now, "search", "ada", ratelimit.Rate{PerSecond: 4, Burst: 2}))
	}
	// Output:
	// 0s true
	// 0s true
	// 250ms false
}

func ExampleValueSet() {
	store, now := ratelimit.NewMemory(), time.Now()
	tested := ratelimit.Key{Name: "tested", Window: ratelimit.Sliding(15 * time.Minute)}
	repository := sha256.Sum256([]byte("acme/shop"))

	test := ratelimit.ValueSet{Key: tested, Keep: []ratelimit.Hash{repository}}
	deploy := ratelimit.ValueSet{Key: tested, Lookups: []ratelimit.Lookup{{Value: repository, Expect: ratelimit.Present}}}
	for _, set := range []ratelimit.ValueSet{deploy, test, deploy} {
		fmt.Println(ratelimit.Reserve(context.Background(), store, ratelimit.Request{Now: now, Values: []ratelimit.ValueSet{set}}))
	}
	// Output:
	// false <nil>
	// true <nil>
	// true <nil>
}
