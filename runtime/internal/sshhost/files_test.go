package sshhost_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kpssh/karpenter-provider-ssh/internal/dev/testenv"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/op"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/sshhost"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/sshtest"
)

func checkWrites(t *testing.T, s *sshtest.Server, h *sshhost.Host) {
	t.Helper()
	random := rand.New(rand.NewPCG(3, 4))
	small, large := junk(random, 500), junk(random, 200_000)
	const path = "/srv/new dir/it's\n$a file"
	for i, c := range []struct {
		write   op.Write
		changed bool
		mode    string
	}{
		{op.Write{Content: small, Mode: 0o600, KeepMode: true}, true, "600"},
		{op.Write{Content: small, Mode: 0o600}, false, "600"},
		{op.Write{Content: small, Mode: 0o640}, true, "640"},
		{op.Write{Content: small, Mode: 0o644, KeepMode: true}, false, "640"},
		{op.Write{Content: large, Mode: 0o644, KeepMode: true}, true, "640"},
		{op.Write{Content: large, Mode: 0o640}, false, "640"},
		{op.Write{Content: "", Mode: 0o755 | fs.ModeSetuid}, true, "4755"},
	} {
		c.write.Target = at(path)
		if changed := do(t, h, c.write).True; changed != c.changed {
			t.Errorf("write %d: changed is %t", i, changed)
		}
		if do(t, h, op.Read{Path: path}).Text != c.write.Content {
			t.Errorf("write %d: the content differs", i)
		}
		wantSh(t, s, "cd /srv/new*; stat -c '%a %U' . *; ls -Aq | wc -l", "755 root\n"+c.mode+" root\n1")
	}
}

const sftpRuns = "grep -qsx sftp-server /proc/[0-9]*/comm && echo sftp || true"

// padding makes a file large enough for SFTP.
var padding = strings.Repeat(" ", 10_000)

func TestWrite(t *testing.T) {
	t.Parallel()
	eachSystem(t, func(t *testing.T, s *sshtest.Server, h *sshhost.Host) {
		do(t, h, op.Write{Target: at("/srv/small"), Content: "text", Mode: 0o644})
		wantSh(t, s, sftpRuns, "")
		checkWrites(t, s, h)
		wantSh(t, s, sftpRuns, "sftp")

		// A reader of the old file never sees the new content.
		s.Sh("echo old >/srv/a; ln /srv/a /srv/old")
		do(t, h, op.Write{Target: at("/srv/a"), Content: "new", Mode: 0o644})
		wantSh(t, s, "cat /srv/old /srv/a", "old\nnew")

		_, err := h.Do(t.Context(), op.Write{Target: at("/srv/new dir")})
		wantError(t, err, "is a directory")

		s.Sh("mkdir /srv/full; mount -t tmpfs -o size=8k tmpfs /srv/full; echo old >/srv/full/a")
		_, err = h.Do(t.Context(), op.Write{Target: at("/srv/full/a"), Content: strings.Repeat("x", 20_000)})
		if err == nil {
			t.Error("a write to a full disk succeeded")
		}
		wantSh(t, s, "ls -A /srv/full; cat /srv/full/a", "a\nold")
	})
}

// The tests' kernel has no SELinux, so a script takes the place of restorecon.
func TestNewFilesAndFoldersGetTheirSELinuxLabels(t *testing.T) {
	t.Parallel()
	eachSystem(t, func(t *testing.T, s *sshtest.Server, h *sshhost.Host) {
		s.Put("/usr/local/bin/restorecon", []byte("#!/bin/sh\nfor last; do :; done; [ -e \"$last\" ] && echo \"$*\" >>/srv/labelled\n"), 0o755)
		write := op.Write{Target: at("/srv/a b/c/file"), Content: "text", Mode: 0o644}
		do(t, h, write)
		do(t, h, op.Mkdir{Target: at("/srv/a b/d/e")})
		do(t, h, op.Mkdir{Target: at("/srv/a b")})
		do(t, h, write) // The first may have been cut off before the label.
		wantSh(t, s, "cat /srv/labelled", "-R /srv/a b\n/srv/a b/c/file\n-R /srv/a b/d\n/srv/a b/c/file")

		s.Put("/usr/local/bin/restorecon", []byte("#!/bin/sh\necho could not set context >&2; exit 255\n"), 0o755)
		_, err := h.Do(t.Context(), write)
		wantError(t, err, "could not set context")
	})
}

func TestWriteWithoutSFTP(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"no sftp-server": "rm -f /usr/lib*/*ssh/sftp-server /usr/lib*/sftp-server",
		"MaxSessions 1":  "echo MaxSessions 1 >>/etc/ssh/sshd_config",
		"broken":         "for f in /usr/lib*/*ssh/sftp-server; do ln -sf /bin/false $f; done",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := sshtest.Start(t)
			s.Sh(script)
			checkWrites(t, s, open(t, config(s)))
			wantSh(t, s, sftpRuns, "")
			if n := s.Connections(); n != 1 {
				t.Errorf("%d connections, want 1", n)
			}
		})
	}
}

func TestWriteOutlivesSFTP(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t)
	h := open(t, config(s))
	do(t, h, op.Write{Target: at("/srv/a"), Content: padding, Mode: 0o644})
	s.Sh("kill $(grep -sxl sftp-server /proc/[0-9]*/comm | cut -d/ -f3)")
	checkWrites(t, s, h)
}

func TestReadAndExists(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t)
	h := open(t, config(s))
	s.Sh("ln -s /nowhere /srv/dangling; ln -s /etc/shadow /srv/link")
	for path, want := range map[string]bool{"/srv": true, "/srv/link": true, "/srv/dangling": false, "/srv/none": false} {
		if got := do(t, h, op.Exists{Path: path}).True; got != want {
			t.Errorf("exists %s is %t", path, got)
		}
		if _, err := h.Do(t.Context(), op.Read{Path: path}); errors.Is(err, fs.ErrNotExist) == want {
			t.Errorf("read %s gave %v", path, err)
		}
	}
	_, err := h.Do(t.Context(), op.Read{Path: "/srv"})
	wantError(t, err, "directory")
}

func TestTargetsAreConfined(t *testing.T) {
	t.Parallel()
	eachSystem(t, func(t *testing.T, s *sshtest.Server, h *sshhost.Host) {
		s.Sh(`cd /srv; mkdir in inner out; echo kept >out/file
			ln -s ../out in/dir; ln -s /srv/out/new in/dangling; ln -s loop in/loop; ln -s in alias`)
		in := func(path string) op.Target { return op.Target{Path: path, Within: []string{"/srv/none", "/srv/alias"}} }
		for _, c := range []struct {
			op       op.Op
			resolved string
		}{
			{op.Write{Target: in("/srv/in/dir/file")}, "/srv/out/file"},
			{op.Write{Target: in("/srv/in/dangling")}, "/srv/out/new"},
			{op.Write{Target: in("/srv/inner/file")}, "/srv/inner/file"},
			{op.Write{Target: op.Target{Path: "/srv/in/file"}}, "/srv/in/file"},
			{op.Mkdir{Target: in("/srv/in/dir/../x/y")}, "/srv/x/y"},
			{op.Remove{Target: in("/srv/in/dir/file")}, "/srv/out/file"},
			{op.Remove{Target: in("/srv/in/..")}, "/srv"},
			{op.Download{Target: in("/srv/in/dir/file"), URL: "file:///dev/null"}, "/srv/out/file"},
		} {
			_, err := h.Do(t.Context(), c.op)
			if outside, ok := errors.AsType[*op.OutsideError](err); !ok || outside.Resolved != c.resolved {
				t.Errorf("%s gave %v, want it refused as %s", c.op, err, c.resolved)
			}
		}
		_, err := h.Do(t.Context(), op.Write{Target: in("/srv/in/loop")})
		wantError(t, err, "symbolic links")

		do(t, h, op.Mkdir{Target: in("/srv/in/a/b")})
		do(t, h, op.Write{Target: in("/srv/alias/a/b/c"), Content: "c", Mode: 0o644})
		do(t, h, op.Remove{Target: in("/srv/in/dir/")})
		do(t, h, op.Remove{Target: in("/srv/in/dangling")})
		do(t, h, op.Remove{Target: in("/srv/alias")})
		wantSh(t, s, "cd /srv; echo * in/* out/*; cat out/file in/a/b/c", "in inner out in/a in/loop out/file\nkept\nc")
	})
}

func TestRemoveStopsAtMounts(t *testing.T) {
	t.Parallel()
	eachSystem(t, func(t *testing.T, s *sshtest.Server, h *sshhost.Host) {
		s.Sh(`cd /srv; mkdir -p volume 'pods/a 1/data' pod; touch volume/precious pods/file pod/file; mount --bind volume 'pods/a 1/data'`)
		for _, path := range []string{"/srv/pods", "/srv/pods/a 1", "/srv/pods/a 1/data"} {
			_, err := h.Do(t.Context(), op.Remove{Target: at(path)})
			wantError(t, err, "/srv/pods/a 1/data is a mount")
		}
		do(t, h, op.Remove{Target: at("/srv/pod")})
		do(t, h, op.Remove{Target: at("/srv/never/there")})
		wantSh(t, s, "cd /srv; echo */*", "pods/a 1 pods/file volume/precious")
	})
}

func TestDownload(t *testing.T) {
	t.Parallel()
	for tool, script := range map[string]string{"curl": "true", "wget": "rm /usr/bin/curl"} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			testenv.Program(t, tool)
			s := sshtest.Start(t)
			s.Sh(script)
			h := open(t, config(s))
			var served atomic.Int32
			var arguments atomic.Value
			web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch _, password, _ := r.BasicAuth(); {
				case r.Host == "proxied.invalid":
					fmt.Fprint(w, "content")
				case r.URL.Path != "/file":
					http.NotFound(w, r)
				case password != "hunter2":
					w.Header().Set("WWW-Authenticate", `Basic realm="files"`)
					w.WriteHeader(http.StatusUnauthorized)
				default:
					served.Add(1)
					arguments.Store(s.Sh("cat /proc/[0-9]*/cmdline || true"))
					fmt.Fprint(w, "content")
				}
			}))
			defer web.Close()
			base := "http://me:hunter2@" + web.Listener.Addr().String()
			get := op.Download{
				Target: at("/srv/bin/tool"), URL: base + "/file?token=hunter2",
				SHA256: fmt.Sprintf("%X", sha256.Sum256([]byte("content"))), Mode: 0o755,
			}
			if !do(t, h, get).True || do(t, h, get).True || served.Load() != 1 {
				t.Errorf("want one change and one transfer; %d transfers", served.Load())
			}
			if seen := fmt.Sprint(arguments.Load()); !strings.Contains(seen, tool) || strings.Contains(seen, "hunter2") {
				t.Errorf("want %s and no secret among the arguments of all processes: %q", tool, seen)
			}

			proxied := get
			proxied.Path, proxied.URL, proxied.Env = "/srv/proxied", "http://proxied.invalid/", map[string]string{"http_proxy": web.URL}
			do(t, h, proxied)

			get.SHA256 = strings.Repeat("0", 64)
			_, err := h.Do(t.Context(), get)
			wantError(t, err, "SHA-256 is ed7002b4")
			get.URL = base + "/none?token=hunter2"
			_, err = h.Do(t.Context(), get)
			if wantError(t, err, "404"); strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the error shows a secret: %v", err)
			}
			wantSh(t, s, "cd /srv/bin; ls -A; stat -c %a tool; cat tool ../proxied", "tool\n755\ncontentcontent")

			s.Sh("rm -f /usr/bin/curl /usr/bin/wget")
			_, err = h.Do(t.Context(), get)
			wantError(t, err, "neither curl nor wget")
		})
	}
}
