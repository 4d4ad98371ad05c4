package cluster

import (
	"bytes"
	"context"
	"net"
	"time"
)

// relay carries connections from one address to another that seems a round trip away, until it is closed.
func relay(ctx context.Context, from, to string, roundTrip time.Duration) (net.Listener, error) {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", from)
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := (&net.Dialer{}).DialContext(context.WithoutCancel(ctx), "tcp", to)
			if err != nil {
				_ = client.Close()
				continue
			}
			go carry(client, server, roundTrip/2)
			go carry(server, client, roundTrip/2)
		}
	}()
	return listener, nil
}

// carry copies source to sink. Each chunk is late by delay, without holding up the next.
func carry(source, sink net.Conn, delay time.Duration) {
	type chunk struct {
		due  time.Time
		data []byte
	}
	inFlight := make(chan chunk, 1024)
	go func() {
		defer close(inFlight)
		buffer := make([]byte, 256<<10)
		for {
			count, err := source.Read(buffer)
			if err != nil {
				return
			}
			inFlight <- chunk{time.Now().Add(delay), bytes.Clone(buffer[:count])}
		}
	}()
	for next := range inFlight {
		time.Sleep(time.Until(next.due))
		if _, err := sink.Write(next.data); err != nil {
			_ = source.Close() // ends the reader, and so this loop
		}
	}
	_ = sink.Close()
}
