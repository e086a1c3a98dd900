// Package storee2e tests the shared stores through a guard, with real processes
// that race and are killed. It has only tests.
package storee2e
