package ratelimit

// A Rate is the size of a token bucket and how fast it fills.
type Rate struct {
	PerSecond float64
	Burst     int
}
