package sshhost

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

// A spool is a file in the shell's private folder, held open over SFTP, for
// content that the shell, which reads a byte at a time, would be slow to take.
type spool struct {
	client *sftp.Client
	file   *sftp.File
}

// maxInline is the most content that goes in a request. Few profiles write
// more, so few hosts have an SFTP session for the controller to keep.
const maxInline = 8 << 10

// openSpool reports whether SFTP can be used, and starts it on first use. The
// subsystem would run as the login user, so sftp-server is run through sudo.
func (s *shell) openSpool(ctx context.Context, config Config) bool {
	if s.spool != nil || s.sftpServer == "" || ctx.Err() != nil {
		return s.spool != nil
	}
	defer s.abandonAfter(ctx)()
	server := s.sftpServer
	s.sftpServer = "" // one try for each connection
	session, err := asRoot(s.conn, config, server)
	if err != nil {
		return false
	}
	go ssh.DiscardRequests(session.requests)
	client, err := sftp.NewClientPipe(session, session, sftp.UseConcurrentWrites(true))
	if err != nil {
		session.Close()
		return false
	}
	file, err := client.OpenFile(s.dir+"/spool", os.O_WRONLY|os.O_CREATE)
	if err != nil {
		client.Close()
		return false
	}
	s.spool = &spool{client, file}
	return true
}

// abandonAfter gives up the connection if SFTP, which takes no context, is
// still busy well after ctx has ended. The function that it returns says that
// SFTP is done.
func (s *shell) abandonAfter(ctx context.Context) (done func()) {
	finished := make(chan struct{})
	spare := context.AfterFunc(ctx, func() {
		select {
		case <-finished:
		case <-time.After(stopTimeout):
			s.conn.kill(errors.New("SFTP does not answer"))
		}
	})
	return func() {
		spare()
		close(finished)
	}
}

// place performs r, which installs content, and uploads that if the host lacks
// it. The reply is statusPending if SFTP failed, as it does when /run is full.
func (s *shell) place(ctx context.Context, r request, content string) (reply, error) {
	answer, err := s.ask(ctx, r)
	if err != nil || answer.status != statusPending {
		return answer, err
	}
	defer s.abandonAfter(ctx)()
	if _, err := s.spool.file.WriteAt([]byte(content), 0); err == nil {
		return s.ask(ctx, r)
	}
	_ = s.spool.file.Truncate(0) // gives the room back, if the server still listens
	s.spool.client.Close()
	s.spool = nil
	return answer, nil
}
