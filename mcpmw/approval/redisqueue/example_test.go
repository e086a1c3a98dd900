package redisqueue_test

import (
	"fmt"
	"log"

	"github.com/redis/go-redis/v9"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/mcpmw/approval/redisqueue"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit/redisstore"
)

// Every replica does the same. The counters are shared too, since they are
// what makes an approval single-use.
func Example() {
	p, err := policy.Parse([]byte(`{"version": "1", "default": "deny", "tools": {"refund": {"action": "require_approval"}}}`))
	if err != nil {
		log.Fatal(err)
	}
	client := redis.NewClient(&redis.Options{Addr: "localhost:6379"})

	counters, err := redisstore.New(client)
	if err != nil {
		log.Fatal(err)
	}
	requests, err := redisqueue.New(client)
	if err != nil {
		log.Fatal(err)
	}
	queue := approval.NewQueue(approval.WithStore(requests))
	guard, err := mcpmw.New(p, mcpmw.WithServerName("payments"), mcpmw.WithStore(counters), mcpmw.WithApprovalQueue(queue))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("guarding with policy", guard.Policy().Digest())
}
