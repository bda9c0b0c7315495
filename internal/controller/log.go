package controller

import (
	"slices"

	"github.com/go-logr/logr"
)

// A lazySink hands a logger's values on only when a line is logged. Every reconcile gets
// a logger with values of its own and few log anything, but zap encodes values as they come.
type lazySink struct {
	logr.LogSink

	values []any
}

func lazily(logger logr.Logger) logr.Logger {
	if logger.GetSink() == nil {
		return logger
	}
	return logger.WithSink(lazySink{LogSink: logger.GetSink()})
}

func (s lazySink) WithValues(values ...any) logr.LogSink {
	return lazySink{s.LogSink, slices.Concat(s.values, values)}
}

func (s lazySink) WithName(name string) logr.LogSink {
	return lazySink{s.LogSink.WithName(name), s.values}
}

func (s lazySink) Info(level int, message string, values ...any) {
	s.LogSink.WithValues(s.values...).Info(level, message, values...)
}

func (s lazySink) Error(err error, message string, values ...any) {
	s.LogSink.WithValues(s.values...).Error(err, message, values...)
}
