package state

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/redistest"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// admits charges each of some counters, which fall to different nodes, against a maximum of one.
func admits(t *testing.T, location string) (admitted int) {
	st, err := Open(location)
	require.NoError(t, err)
	defer st.Close()
	for _, name := range []string{"a", "b", "c", "d"} {
		key := ratelimit.Key{Namespace: name, Name: name, Window: ratelimit.Sliding(time.Hour)}
		ok, err := st.Counters.Reserve(t.Context(), ratelimit.Request{Now: time.Now(), Charges: []ratelimit.Charge{{Key: key, Amount: 1, Max: 1}}})
		require.NoError(t, err)
		if ok {
			admitted++
		}
	}
	_, err = st.Queue.List(t.Context())
	require.NoError(t, err)
	return admitted
}

func TestAClusterIsOneStateThroughAnyNode(t *testing.T) {
	t.Parallel()
	nodes := redistest.StartCluster(t).Nodes
	assert.Equal(t, 4, admits(t, "redis+cluster://"+nodes[0].Addr+"?addr="+nodes[1].Addr))
	assert.Equal(t, 0, admits(t, "redis+cluster://"+nodes[2].Addr))
}

func TestCountsOutliveAFailover(t *testing.T) {
	t.Parallel()
	sentinel := redistest.StartSentinel(t)
	location := "redis+sentinel://" + sentinel.Sentinel.Addr + "?master_name=bailiff"
	assert.Equal(t, 4, admits(t, location))
	sentinel.Failover()
	assert.Equal(t, 0, admits(t, location))
}

func TestBadTopologies(t *testing.T) {
	for location, cause := range map[string]string{
		"redis+ring://127.0.0.1:1":                                     "only +cluster or +sentinel",
		"redis+sentinel://127.0.0.1:1":                                 "master_name",
		"redis+sentinel://127.0.0.1:1?master_name=m&replica_only=true": "replicas",
		"redis+cluster://127.0.0.1:1?route_randomly=true":              "replicas",
		"redis+cluster://:hunter2@[::1":                                "it is malformed",
	} {
		_, err := Open(location)
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
