package main

import "testing"

func TestEveryContenderGivesTheRightAnswers(t *testing.T) {
	for _, engine := range engines {
		decide, err := engine.new(10)
		if err != nil {
			t.Fatalf("%s: %v", engine.name, err)
		}
		if err := decide.check(10); err != nil {
			t.Errorf("%s: %v", engine.name, err)
		}
		for _, scenario := range scenarios {
			if err := scenario.job(decide, 10)(1); err != nil {
				t.Errorf("%s: %v", engine.name, err)
			}
		}
	}
	for _, l := range limiters {
		if err := checkLimiter(l.new); err != nil {
			t.Errorf("%s: %v", l.name, err)
		}
	}
}

// BenchmarkBailiff is for profiles: go test -bench . -cpuprofile cpu.out
func BenchmarkBailiff(b *testing.B) {
	const tools = 10_000
	decide, err := newBailiff(tools)
	if err != nil {
		b.Fatal(err)
	}
	for _, scenario := range scenarios {
		j := scenario.job(decide, tools)
		b.Run(scenario.name, func(b *testing.B) {
			b.ReportAllocs()
			if err := j(b.N); err != nil {
				b.Fatal(err)
			}
		})
	}
}
