package main

import (
	"runtime"
	"slices"
	"time"
)

// A job does its work n times, and fails on a wrong answer.
type job func(n int) error

// repeat makes a job of one piece of work.
func repeat(work func() error) job {
	return func(n int) error {
		for range n {
			if err := work(); err != nil {
				return err
			}
		}
		return nil
	}
}

// A cost is what one piece of work takes.
type cost struct {
	nanoseconds, allocations, bytes float64
}

type schedule struct {
	rounds int
	turn   time.Duration
}

// measure lets the jobs take turns, and returns the median cost of each.
func (s schedule) measure(jobs ...job) ([]cost, error) {
	counts := make([]int, len(jobs))
	for i, j := range jobs {
		var err error
		if counts[i], err = s.calibrate(j); err != nil {
			return nil, err
		}
	}
	runtime.GC()
	samples := make([][]cost, len(jobs))
	for round := range s.rounds {
		for k := range jobs {
			i := (k + round) % len(jobs) // so that none always goes first
			c, err := sample(jobs[i], counts[i])
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], c)
		}
	}
	medians := make([]cost, len(jobs))
	for i, costs := range samples {
		slices.SortFunc(costs, func(a, b cost) int { return int(a.nanoseconds - b.nanoseconds) })
		medians[i] = costs[len(costs)/2]
	}
	return medians, nil
}

// calibrate warms a job up, and returns how much of its work fills a turn. It goes
// by the fastest sample, since any one of them may be interrupted.
func (s schedule) calibrate(j job) (int, error) {
	fills := 1
	for n, samples := 1, 0; samples < 3 || 2*n < fills; n, samples = min(4*n, fills), samples+1 {
		c, err := sample(j, n)
		if err != nil {
			return 0, err
		}
		fills = max(fills, int(float64(s.turn)/max(c.nanoseconds, 1)))
	}
	return fills, nil
}

func sample(j job, n int) (cost, error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start := time.Now()
	err := j(n)
	elapsed := time.Since(start)
	runtime.ReadMemStats(&after)
	return cost{
		nanoseconds: float64(elapsed) / float64(n),
		allocations: float64(after.Mallocs-before.Mallocs) / float64(n),
		bytes:       float64(after.TotalAlloc-before.TotalAlloc) / float64(n),
	}, err
}

func liveBytes() float64 {
	runtime.GC()
	runtime.GC() // which empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
