package main

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryContenderGivesTheRightAnswers(t *testing.T) {
	for _, r := range rules() {
		if r.tools <= 10 {
			_, err := r.deciders(options{unmarshal: json.Unmarshal})
			assert.NoError(t, err)
		}
	}
	for _, l := range limiters {
		assert.NoError(t, checkLimiter(l.new), l.name)
	}
	for _, growth := range growths {
		j, err := growth.prepare(growth.base)
		if assert.NoError(t, err, growth.name) {
			assert.NoError(t, j(1), growth.name)
		}
	}
}
