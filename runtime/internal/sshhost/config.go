package sshhost

import (
	"cmp"
	"context"
	"net"
	"strconv"
	"strings"
	"time"
)

// A DialFunc opens a socket.
type DialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// A Config says how to reach and trust one SSH server. runtime.Target
// describes the fields that it shares with it.
type Config struct {
	Address string
	Port    int
	User    string

	PrivateKey, Passphrase, Certificate, KnownHosts, SudoPassword []byte

	Fingerprint string
	NoFirstUse  bool
	Dial        DialFunc

	// ConnectTimeout bounds the way to a login. The default is 15 seconds.
	ConnectTimeout time.Duration
	// KeepAlive is the time between keepalives, and the time allowed for an
	// answer. The default is 15 seconds.
	KeepAlive time.Duration
	// StartTimeout bounds the start of one unit. The default is two minutes.
	StartTimeout time.Duration
}

func (c Config) withDefaults() Config {
	c.Address = strings.Trim(c.Address, "[]")
	c.Port = cmp.Or(c.Port, 22)
	c.User = cmp.Or(c.User, "root")
	c.ConnectTimeout = cmp.Or(c.ConnectTimeout, 15*time.Second)
	c.KeepAlive = cmp.Or(c.KeepAlive, 15*time.Second)
	c.StartTimeout = cmp.Or(c.StartTimeout, 2*time.Minute)
	return c
}

func (c Config) hostPort() string { return net.JoinHostPort(c.Address, strconv.Itoa(c.Port)) }
