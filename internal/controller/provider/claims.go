package provider

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// WithLeanClaims returns a client for Karpenter's controllers, with which a
// NodeClaim costs the API server less. In a burst, those are most of its work.
//
//   - Karpenter sends each change of status twice, first to the object itself,
//     which takes no status. Such a patch is not sent.
//   - A NodePool's claims get no managedFields, which double their size and serve only server-side apply.
func WithLeanClaims(c client.Client) client.Client { return lean{c} }

type lean struct{ client.Client }

func (c lean) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	claim, ok := object.(*karpv1.NodeClaim)
	if !ok {
		return c.Client.Patch(ctx, object, patch, options...)
	}
	data, err := patch.Data(claim)
	if err != nil {
		return err
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(data, &fields) == nil && len(fields) == 1 && fields["status"] != nil {
		return nil
	}
	if len(claim.OwnerReferences) > 0 {
		claim.ManagedFields = []metav1.ManagedFieldsEntry{{}} // This clears them, and the API server then tracks no more.
	}
	return c.Client.Patch(ctx, claim, patch, options...)
}
