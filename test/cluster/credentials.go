package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// The cluster's own parts sign in by name, so that the audit log can leave them out.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: None, users: [system:apiserver, controller-manager, scheduler, node]}
  - {level: Metadata}
`

func (c Config) writeCredentials() error {
	errs := []error{
		c.writeCertificates(),
		c.write("audit-policy.yaml", auditPolicy),
		c.writeKubeconfig("kubeconfig", &api.AuthInfo{ClientCertificate: c.path("admin.crt"), ClientKey: c.path("admin.key")}),
	}
	var tokens []byte
	for _, user := range []string{"controller-manager", "scheduler", "node"} {
		token := rand.Text()
		tokens = fmt.Appendf(tokens, "%s,%s,%[2]s,system:masters\n", token, user)
		errs = append(errs, c.writeKubeconfig(user+".kubeconfig", &api.AuthInfo{Token: token}))
	}
	return errors.Join(append(errs, c.write("tokens.csv", string(tokens)))...)
}

func (c Config) writeKubeconfig(name string, user *api.AuthInfo) error {
	config := api.NewConfig()
	config.CurrentContext, config.AuthInfos["admin"] = "kz-test", user
	for context, port := range map[string]int{"kz-test": apiPort, "kz-test-far": farPort} {
		config.Clusters[context] = &api.Cluster{Server: "https://" + c.address(port), CertificateAuthority: c.path("ca.crt")}
		config.Contexts[context] = &api.Context{Cluster: context, AuthInfo: "admin"}
	}
	// client-go caches certificates by their paths, which the next cluster of this ID fills with others.
	if err := api.FlattenConfig(config); err != nil {
		return err
	}
	return clientcmd.WriteToFile(*config, c.path(name))
}

// writeCertificates makes an authority, and one certificate for the admin and both servers.
func (c Config) writeCertificates() error {
	authorityKey, authorityErr := c.writeKey("ca.key")
	adminKey, adminErr := c.writeKey("admin.key")
	_, accountsErr := c.writeKey("accounts.key")
	if err := errors.Join(authorityErr, adminErr, accountsErr); err != nil {
		return err
	}
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "kz-test-ca"},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	admin := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "admin", Organization: []string{"system:masters"}},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
	}
	sign := func(name string, certificate *x509.Certificate, key *ecdsa.PrivateKey) error {
		certificate.NotBefore, certificate.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(0, 0, 30)
		der, err := x509.CreateCertificate(rand.Reader, certificate, authority, key.Public(), authorityKey)
		if err != nil {
			return err
		}
		return c.writePEM(name, "CERTIFICATE", der)
	}
	return errors.Join(sign("ca.crt", authority, authorityKey), sign("admin.crt", admin, adminKey))
}

func (c Config) writeKey(name string) (*ecdsa.PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return nil, err
	}
	return key, c.writePEM(name, "EC PRIVATE KEY", der)
}

func (c Config) writePEM(name, kind string, der []byte) error {
	return c.write(name, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
}
