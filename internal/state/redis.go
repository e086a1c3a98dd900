package state

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/mcpmw/approval/redisqueue"
	"github.com/toolbailiff/bailiff/ratelimit/redisstore"
)

func openRedis(location string, queue []approval.Option) (*State, error) {
	client, err := redisClient(location)
	if _, quotesPassword := errors.AsType[*url.Error](err); quotesPassword {
		err = errors.New("it is malformed")
	}
	if err != nil {
		return nil, fmt.Errorf("the state is not a URL such as redis://localhost:6379/0: %w", err)
	}
	counters, countersErr := redisstore.New(client)
	requests, requestsErr := redisqueue.New(client)
	if err := errors.Join(countersErr, requestsErr); err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return &State{counters, queueOn(requests, queue), []io.Closer{client}}, nil
}

// redisClient reads a URL of go-redis, whose scheme may end in +cluster or +sentinel.
func redisClient(location string) (redis.UniversalClient, error) {
	scheme, rest, _ := strings.Cut(location, "://")
	scheme, topology, _ := strings.Cut(scheme, "+")
	location = scheme + "://" + rest
	switch topology {
	case "":
		options, err := redis.ParseURL(location)
		if err != nil {
			return nil, err
		}
		options.ContextTimeoutEnabled = true
		return redis.NewClient(options), nil
	case "cluster":
		options, err := redis.ParseClusterURL(location)
		if err != nil {
			return nil, err
		}
		if options.ReadOnly || options.RouteByLatency || options.RouteRandomly {
			return nil, errReplicas
		}
		options.ContextTimeoutEnabled = true
		return redis.NewClusterClient(options), nil
	case "sentinel":
		options, err := redis.ParseFailoverURL(location)
		switch {
		case err != nil:
			return nil, err
		case options.MasterName == "":
			return nil, errors.New("add ?master_name=NAME for Sentinel")
		case options.ReplicaOnly || options.RouteByLatency || options.RouteRandomly:
			return nil, errReplicas
		}
		options.ContextTimeoutEnabled = true
		return redis.NewFailoverClient(options), nil
	}
	return nil, errors.New("only +cluster or +sentinel can follow the scheme")
}

var errReplicas = errors.New("it asks to read from replicas, whose counts may be behind")
