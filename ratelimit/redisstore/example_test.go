package redisstore_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/redisstore"
)

func Example() {
	client := redis.NewClient(&redis.Options{Addr: "localhost:6379", ContextTimeoutEnabled: true})
	store, err := redisstore.New(client, redisstore.WithPrefix("shop"))
	if err != nil {
		log.Fatal(err)
	}
	deploys := ratelimit.Limiter{Store: store, Max: 5 * ratelimit.Unit, Window: ratelimit.Calendar(ratelimit.Day)}
	fmt.Println(deploys.Allow(context.Background(), time.Now(), "ci"))
}
