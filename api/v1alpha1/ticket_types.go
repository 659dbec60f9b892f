package v1alpha1

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TicketLifetime is how long after its creation a ticket is honoured, and then deleted.
const TicketLifetime = 5 * time.Minute

// TicketName returns the name of the ticket for a secret.
func TicketName(secret string) string {
	hash := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(hash[:])
}

// LogTicket lets whoever created it read the logs and events of the namespace's Jobs, for five
// minutes. Its name is the SHA-256 of a secret, which the CLI shows to the operator.
//
// +kubebuilder:object:root=true
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[0-9a-f]{64}$')",message="the name must be a SHA-256 in hexadecimal"
type LogTicket struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
}

// LogTicketList is a list of LogTickets.
// +kubebuilder:object:root=true
type LogTicketList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []LogTicket `json:"items"`
}

// DebugTicket is like a LogTicket, but for `millrace debug`, which gets a grant to a Job's blocks.
// It is a kind of its own so that RBAC can tell the two apart.
//
// +kubebuilder:object:root=true
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[0-9a-f]{64}$')",message="the name must be a SHA-256 in hexadecimal"
type DebugTicket struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
}

// DebugTicketList is a list of DebugTickets.
// +kubebuilder:object:root=true
type DebugTicketList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DebugTicket `json:"items"`
}
