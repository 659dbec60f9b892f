package term

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/millrace-dev/millrace/internal/protocol/auth"
)

// Where the CA's certificate is published, for stores to mount.
const (
	CAConfigMap = "millrace-ca"
	CAKey       = "ca.crt"
)

// The epoch and the authority share a Secret, so the epoch can be reset only together with the authority.
// Otherwise runners and stores would still trust the operator, but refuse its orders for their low epoch.
const (
	secretName   = "millrace-authority"
	authorityKey = "authority.pem"
	epochKey     = "epoch"

	fieldManager = "millrace"
)

// ErrSuperseded means that a later term has begun, or that the authority was deleted.
var ErrSuperseded = errors.New("the term is no longer the latest")

// +kubebuilder:rbac:groups="",namespace=millrace-system,resources=secrets;configmaps,verbs=create
// +kubebuilder:rbac:groups="",namespace=millrace-system,resources=secrets,resourceNames=millrace-authority,verbs=get;update
// +kubebuilder:rbac:groups="",namespace=millrace-system,resources=configmaps,resourceNames=millrace-ca,verbs=patch

// Term is one replica's time as the leader.
type Term struct {
	Authority *auth.Authority
	// Epoch is higher than that of every earlier term.
	Epoch uint64

	client    kubernetes.Interface
	namespace string
	secretUID types.UID
}

// Begin takes the next epoch by compare-and-swap, and publishes the CA. The first term of an
// installation creates the authority. Of two calls at once, one may fail with a conflict.
func Begin(ctx context.Context, client kubernetes.Interface, namespace string) (*Term, error) {
	t := &Term{client: client, namespace: namespace}
	if err := t.takeEpoch(ctx); err != nil {
		return nil, fmt.Errorf("taking an epoch in Secret %s/%s: %w", namespace, secretName, err)
	}
	ca := corev1apply.ConfigMap(CAConfigMap, namespace).WithData(map[string]string{CAKey: string(t.Authority.CAPEM())})
	if _, err := client.CoreV1().ConfigMaps(namespace).Apply(ctx, ca, metav1.ApplyOptions{FieldManager: fieldManager, Force: true}); err != nil {
		return nil, fmt.Errorf("publishing the CA: %w", err)
	}
	return t, nil
}

func (t *Term) takeEpoch(ctx context.Context) error {
	secrets := t.client.CoreV1().Secrets(t.namespace)
	secret, err := secrets.Get(ctx, secretName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		if secret, err = newSecret(); err == nil {
			secret, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
		}
	}
	if err != nil {
		return err
	}
	if t.Authority, err = auth.LoadAuthority(secret.Data[authorityKey]); err != nil {
		return err
	}
	last, err := strconv.ParseUint(string(secret.Data[epochKey]), 10, 64)
	if err != nil {
		return fmt.Errorf("reading the last epoch: %w", err)
	}
	t.Epoch, t.secretUID = last+1, secret.UID
	secret.Data[epochKey] = strconv.AppendUint(nil, t.Epoch, 10)
	_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	return err
}

func newSecret() (*corev1.Secret, error) {
	authority, err := auth.NewAuthority(time.Now())
	if err != nil {
		return nil, err
	}
	data, err := authority.Marshal()
	if err != nil {
		return nil, err
	}
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: secretName},
		Data:       map[string][]byte{authorityKey: data, epochKey: []byte("0")},
	}, nil
}

// Check returns ErrSuperseded unless this term is still the latest. Holding the lease does not prove that: a
// replica that was paused just after its election may take an epoch after its successor did.
func (t *Term) Check(ctx context.Context) error {
	secret, err := t.client.CoreV1().Secrets(t.namespace).Get(ctx, secretName, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return ErrSuperseded
	case err != nil:
		return fmt.Errorf("reading the latest epoch: %w", err)
	case secret.UID != t.secretUID || string(secret.Data[epochKey]) != strconv.FormatUint(t.Epoch, 10):
		return ErrSuperseded
	}
	return nil
}
