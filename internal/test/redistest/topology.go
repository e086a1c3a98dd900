package redistest

import (
	"testing"

	"github.com/redis/go-redis/v9"
)

// Each runs test against a single node, a cluster and a primary behind Sentinel.
func Each(t *testing.T, test func(t *testing.T, client redis.UniversalClient)) {
	t.Run("Single", func(t *testing.T) { test(t, Start(t).Client()) })
	t.Run("Cluster", func(t *testing.T) { test(t, StartCluster(t).Client()) })
	t.Run("Sentinel", func(t *testing.T) { test(t, StartSentinel(t).Client()) })
}

// A Cluster is three primaries that share the hash slots.
type Cluster struct{ Nodes []*Server }

// StartCluster starts a cluster, which takes two or three seconds.
func StartCluster(tb testing.TB) *Cluster {
	tb.Helper()
	const slots, nodes = 16384, 3
	c := new(Cluster)
	for i := range nodes {
		bus := freePort(tb)
		node := Start(tb, "cluster-enabled yes", "cluster-port "+bus)
		node.do("CLUSTER", "SET-CONFIG-EPOCH", i+1)
		node.do("CLUSTER", "ADDSLOTSRANGE", i*slots/nodes, (i+1)*slots/nodes-1)
		for _, other := range c.Nodes {
			other.do("CLUSTER", "MEET", "127.0.0.1", node.port(), bus)
		}
		c.Nodes = append(c.Nodes, node)
	}
	for _, node := range c.Nodes {
		node.awaitReply("cluster_state:ok", "CLUSTER", "INFO")
	}
	return c
}

// Client returns a new client with go-redis's default options.
func (c *Cluster) Client() *redis.ClusterClient {
	first := c.Nodes[0]
	return closing(first.tb, redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{first.Addr}}))
}

// A Sentinel is a primary and its replica, with one sentinel to watch them.
type Sentinel struct{ Primary, Replica, Sentinel *Server }

const primaryName = "bailiff"

// StartSentinel starts the three servers.
func StartSentinel(tb testing.TB) *Sentinel {
	tb.Helper()
	s := &Sentinel{Primary: Start(tb, "repl-diskless-sync-delay 0")}
	s.Replica = Start(tb, "replicaof 127.0.0.1 "+s.Primary.port())
	s.Replica.awaitReply("master_link_status:up", "INFO", "replication")
	s.Sentinel = start(tb, []string{"sentinel monitor " + primaryName + " 127.0.0.1 " + s.Primary.port() + " 1"}, "--sentinel")
	return s
}

// Client returns a new client, with go-redis's default options, that follows the primary.
func (s *Sentinel) Client() *redis.Client {
	options := &redis.FailoverOptions{MasterName: primaryName, SentinelAddrs: []string{s.Sentinel.Addr}}
	return closing(s.Sentinel.tb, redis.NewFailoverClient(options))
}

// Failover waits until the replica has caught up, kills the primary, and waits
// until the sentinel has promoted the replica. It can be called once.
func (s *Sentinel) Failover() {
	s.Sentinel.tb.Helper()
	s.Sentinel.awaitReply(s.Replica.Addr, "SENTINEL", "REPLICAS", primaryName)
	s.Primary.do("SET", "redistest", "caught up", "EX", 600)
	s.Replica.awaitReply("caught up", "GET", "redistest")
	s.Primary.Stop()
	s.Sentinel.awaitReply("OK", "SENTINEL", "FAILOVER", primaryName)
	s.Sentinel.awaitReply(s.Replica.port(), "SENTINEL", "GET-MASTER-ADDR-BY-NAME", primaryName)
}
