package e2e

import (
	"bytes"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/redistest"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/mcpmw/approval/redisqueue"
	"github.com/toolbailiff/bailiff/mcpmw/approval/sqlitequeue"
	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/redisstore"
	"github.com/toolbailiff/bailiff/ratelimit/sqlitestore"
)

// A storeDialer opens one replica's own connections to the shared state.
type storeDialer func() (ratelimit.Store, approval.Store)

func eachSharedStore(t *testing.T, test func(*testing.T, storeDialer)) {
	t.Run("sqlite", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "state.db")
		test(t, func() (ratelimit.Store, approval.Store) {
			counters, err := sqlitestore.Open(path)
			require.NoError(t, err)
			requests, err := sqlitequeue.Open(path)
			require.NoError(t, err)
			t.Cleanup(func() { _, _ = counters.Close(), requests.Close() })
			return counters, requests
		})
	})
	t.Run("redis", func(t *testing.T) {
		server := redistest.Start(t)
		test(t, func() (ratelimit.Store, approval.Store) {
			client := server.Client()
			counters, err := redisstore.New(client)
			require.NoError(t, err)
			requests, err := redisqueue.New(client)
			require.NoError(t, err)
			return counters, requests
		})
	})
}

// One replica for each of the four adapters.
var replicaStacks = []Stack{
	{InSDK, Official, HTTP, Modern}, {InSDK, MCPGo, HTTP, Modern}, {OnWire, MCPGo, HTTP, Modern}, {OnWire, Official, Stdio, Modern},
}

func TestApprovalQueueAcrossReplicas(t *testing.T) {
	eachSharedStore(t, func(t *testing.T, dial storeDialer) {
		replica := func(stack Stack, options ...mcpmw.Option) (bank, *approval.Queue) {
			counters, requests := dial()
			queue := approval.NewQueue(approval.WithStore(requests), approval.WithStoreTimeout(Patience))
			return startBank(t, stack, append(options, mcpmw.WithStore(counters), mcpmw.WithStoreTimeout(Patience), mcpmw.WithApprovalQueue(queue))...), queue
		}
		var banks []bank
		var queues []*approval.Queue
		var clients []*Client
		var payAtEach []func() Reply
		for _, stack := range append(slices.Clone(replicaStacks), Stack{InSDK, Official, Stdio, Legacy}) {
			b, queue := replica(stack)
			client := b.Connect(As("alice"))
			banks, queues, clients = append(banks, b), append(queues, queue), append(clients, client)
			payAtEach = append(payAtEach, func() Reply { return client.Call("pay", amount5) })
		}

		id := raiseApproval(t, clients[0], amount5)
		assert.Equal(t, id, raiseApproval(t, clients[4], amount5))
		decideOverHTTP(t, queues[1], id, "approve", "")
		shop, _ := replica(replicaStacks[0], mcpmw.WithServerName("shop"))
		assert.NotEqual(t, id, raiseApproval(t, shop.Connect(As("alice")), amount5), "another server has approvals of its own")
		requireRan(t, clients[2].Call("pay", amount5))
		assert.Equal(t, "ada", banks[2].approvedRun().ApprovedBy)

		const races = 5
		for range races {
			next := raiseApproval(t, clients[3], amount5)
			require.NotEqual(t, id, next)
			id = next
			decideOverHTTP(t, queues[0], id, "approve", "")
			requireOneWinner(t, payAtEach...)
		}
		var paid []string
		for _, b := range banks {
			paid = append(paid, b.payments()...)
		}
		assert.Equal(t, slices.Repeat([]string{amount5}, 1+races), paid)
	})
}

func TestApprovalByTheClientAcrossReplicas(t *testing.T) {
	eachSharedStore(t, func(t *testing.T, dial storeDialer) {
		replica := func(stack Stack, key byte) bank {
			counters, _ := dial()
			return startBank(t, stack, mcpmw.WithStore(counters), mcpmw.WithStoreTimeout(Patience),
				mcpmw.WithClientApproval(), mcpmw.WithStateKey(bytes.Repeat([]byte{key}, 32)))
		}
		approved := askedAbout(t, replica(replicaStacks[0], 1).Connect(answeringByHand("alice")), amount5)
		stranger := replica(replicaStacks[0], 2)
		requireForeignState(t, approved(stranger.Connect(answeringByHand("alice")), amount5))

		banks := []bank{stranger}
		var payAtEach []func() Reply
		for _, stack := range replicaStacks {
			b := replica(stack, 1)
			client := b.Connect(answeringByHand("alice"))
			banks, payAtEach = append(banks, b), append(payAtEach, func() Reply { return approved(client, amount5) })
		}
		requireOneWinner(t, payAtEach...)
		var paid []string
		for _, b := range banks {
			paid = append(paid, b.payments()...)
		}
		assert.Equal(t, []string{amount5}, paid)
	})
}
