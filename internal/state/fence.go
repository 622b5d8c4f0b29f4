package state

import (
	"context"
	"net"
	"time"

	"k8s.io/client-go/rest"
)

// await returns once the lease is certainly held, or with an error once it has ended.
func (l *Lease) await() error {
	for l.ctx.Err() == nil {
		l.mu.Lock()
		until, renewed := l.until, l.renewed
		l.mu.Unlock()
		// The monotonic clock stands still while a machine sleeps, and the wall clock can be set back.
		if now := time.Now(); now.Before(until) && now.Round(0).Before(until.Round(0)) {
			return nil
		}
		select {
		case <-renewed:
		case <-l.ctx.Done():
		}
	}
	return context.Cause(l.ctx)
}

// Fence returns a config whose clients send nothing unless the lease is held. The check is made
// on the connection, so it also stops a request that was under way when the process was paused.
func (l *Lease) Fence(config *rest.Config) *rest.Config {
	dial := config.Dial
	if dial == nil {
		dial = (&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext
	}
	fenced := rest.CopyConfig(config)
	fenced.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &fencedConn{Conn: conn, lease: l, forget: context.AfterFunc(l.ctx, func() { _ = conn.Close() })}, nil
	}
	return fenced
}

type fencedConn struct {
	net.Conn
	lease  *Lease
	forget func() bool
}

func (c *fencedConn) Write(data []byte) (int, error) {
	if err := c.lease.await(); err != nil {
		return 0, err
	}
	return c.Conn.Write(data)
}

func (c *fencedConn) Close() error {
	c.forget()
	return c.Conn.Close()
}
