package kafka

import (
	"bytes"
	"fmt"
	"maps"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/test/kafkatest"
)

func TestEveryWayToConnect(t *testing.T) {
	for name, options := range map[string]kafkatest.Options{
		"TLS":                 {TLS: true},
		"client certificates": {ClientCertificates: true},
		"SCRAM without TLS":   {User: "ann", Mechanism: mechanismSHA256, Password: " spaces stay "},
		"SCRAM":               {TLS: true, User: "ann"},
		"PLAIN":               {TLS: true, User: "ann", Mechanism: mechanismPlain},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, topic, r := start(t, options, 1)
			cluster.Produce(t, topic, 0, "a")
			secret := cluster.Secret()
			for key, value := range secret {
				if key == keyMechanism {
					value = bytes.ToLower(value)
				}
				secret[key] = fmt.Appendf(nil, "%s\r\n", value)
			}
			r.mount(secret)
			r.Expect(r.read(r.extent())).To(Equal("a\n"))
		})
	}
}

func TestWhenTLSIsOn(t *testing.T) {
	r := newReader(t, nil, "clicks")
	load := func(secret map[string][]byte) credentials {
		r.mount(secret)
		s, err := readSecret(r.clients.secretsDir, r.source.Secret)
		r.Expect(err).NotTo(HaveOccurred())
		c, err := s.credentials()
		r.Expect(err).NotTo(HaveOccurred())
		return c
	}
	login := map[string][]byte{keyUsername: []byte("ann"), keyPassword: []byte("pw")}
	r.Expect(load(login).tls).To(BeNil())
	r.Expect(load(login).login.Name()).To(Equal(mechanismSHA512))
	login[keyMechanism] = []byte("plain")
	r.Expect(load(login).tls.RootCAs).To(BeNil())
	r.Expect(load(map[string][]byte{keyCA: nil}).tls.RootCAs).To(BeNil())
}

func TestARefusalSaysWhatToChangeAndEndsWhenThatIsDone(t *testing.T) {
	t.Parallel()
	type refusal struct {
		options kafkatest.Options
		// set spoils the Secret, where "-" removes a key.
		set  map[string]string
		want string
	}
	const password = "hunter2"
	secured, scram := kafkatest.Options{ClientCertificates: true}, kafkatest.Options{User: "ann", Password: password}
	together(t, map[string]refusal{
		"wrong password":    {scram, map[string]string{keyPassword: password + "x"}, "rejected the username and password of Secret login"},
		"wrong mechanism":   {scram, map[string]string{keyMechanism: mechanismSHA256}, "(mechanism SCRAM-SHA-256)"},
		"unknown mechanism": {scram, map[string]string{keyMechanism: password}, "mechanism of Secret login must be"},
		"no password":       {scram, map[string]string{keyPassword: "-"}, "password of Secret login is missing"},
		"empty Secret":      {scram, map[string]string{keyMechanism: "-", keyUsername: "-", keyPassword: "-"}, "Secret login is missing"},
		"TLS to plain text": {scram, map[string]string{keyMechanism: mechanismPlain}, "this port may be for plain text"},
		"plain text to TLS": {kafkatest.Options{TLS: true, User: "ann"}, map[string]string{keyCA: "-"}, "if this port is for TLS"},
		"no login":          {kafkatest.Options{TLS: true, User: "ann"}, map[string]string{keyMechanism: "-", keyUsername: "-", keyPassword: "-"}, "may need a username"},
		"unknown authority": {secured, map[string]string{keyCA: ""}, "is not trusted"},
		"bad authority":     {secured, map[string]string{keyCA: "junk"}, "ca.crt of Secret login holds no certificate"},
		"no key":            {secured, map[string]string{keyKey: "-"}, "tls.key of Secret login is missing"},
		"bad key":           {secured, map[string]string{keyKey: "junk"}, "tls.crt and tls.key of Secret login"},
		"no certificate":    {secured, map[string]string{keyCert: "-", keyKey: "-"}, "check tls.crt and tls.key"},
	}, func(t *testing.T, c refusal) {
		cluster, topic, r := start(t, c.options, 1)
		cluster.Produce(t, topic, 0, "a")
		spoilt := cluster.Secret()
		for key, value := range c.set {
			spoilt[key] = []byte(value)
		}
		maps.DeleteFunc(spoilt, func(_ string, value []byte) bool { return string(value) == "-" })
		r.mount(spoilt)
		result := r.readLater(span(0, 1))
		said := And(HavePrefix("BrokerRefused: "), ContainSubstring(c.want), Not(ContainSubstring(password)))
		r.Eventually(r.reported).Should(HaveExactElements(said))
		again := r.newCall(r.ctx).withLayout("", nil)
		r.Expect(r.reported()).To(HaveExactElements(HaveSuffix(again.Error())), "the message must not change")

		r.mount(cluster.Secret())
		r.Eventually(result).Should(Receive(Equal("a\n")))
		r.Expect(r.reported()).To(HaveExactElements(said, "over"))
	})
}

func TestARotatedSecretIsPickedUp(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*kafkatest.Cluster, testing.TB){
		"password": (*kafkatest.Cluster).RotatePassword, "certificates": (*kafkatest.Cluster).RotateCertificates,
	}, func(t *testing.T, rotate func(*kafkatest.Cluster, testing.TB)) {
		cluster, topic, r := start(t, kafkatest.Options{ClientCertificates: true, User: "ann"}, 1)
		cluster.Produce(t, topic, 0, "a")
		e := r.extent()
		rotate(cluster, t)
		result := r.readLater(e)
		r.Eventually(r.reported).Should(HaveExactElements(HavePrefix("BrokerRefused")))
		r.mount(cluster.Secret())
		r.Eventually(result).Should(Receive(Equal("a\n")))
	})
}

func TestTwoVersionsOfASecretAreNeverMixed(t *testing.T) {
	r := newReader(t, nil, "clicks")
	mount := func(version int) {
		r.mount(map[string][]byte{keyCA: fmt.Append(nil, version), keyPassword: fmt.Append(nil, version)})
	}
	mount(0)
	stop, mixed := make(chan bool), make(chan int)
	go func() {
		for count := 0; ; {
			if s, _ := readSecret(r.clients.secretsDir, "login"); s.values[keyCA] != s.values[keyPassword] {
				count++
			}
			select {
			case <-stop:
				mixed <- count
				return
			default:
			}
		}
	}()
	for version := range 300 {
		mount(version + 1)
	}
	close(stop)
	r.Expect(<-mixed).To(BeZero())
}
