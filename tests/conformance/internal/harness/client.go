package harness

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"topopatch/tests/conformance/internal/object"
)

// apply applies an object server-side and returns it as stored. As with kubectl, an unknown field
// is an error.
func apply(ctx context.Context, u *unstructured.Unstructured, options ...client.PatchOption) (object.Object, error) {
	body, err := u.MarshalJSON()
	if err != nil {
		return nil, err
	}
	options = append(options, client.FieldOwner("conformance"), client.ForceOwnership, client.FieldValidation("Strict"))
	if err := Server.Client.Patch(ctx, u, client.RawPatch(types.ApplyPatchType, body), options...); err != nil {
		return nil, fmt.Errorf("applying %s/%s: %w", u.GetKind(), u.GetName(), err)
	}
	return u.Object, nil
}

// get returns the live state of an object.
func get(ctx context.Context, o object.Object) (object.Object, error) {
	live := &unstructured.Unstructured{}
	live.SetAPIVersion(o.Text("apiVersion"))
	live.SetKind(o.Kind())
	err := Server.Client.Get(ctx, client.ObjectKey{Namespace: o.Text("metadata.namespace"), Name: o.Name()}, live)
	return live.Object, err
}

// waitFor polls an object until check accepts it, and returns that state.
func waitFor(o object.Object, check func(object.Object) error) (object.Object, error) {
	var live object.Object
	err := servers.Wait(timeout, func(ctx context.Context) (err error) {
		if live, err = get(ctx, o); err != nil {
			return err
		}
		return check(live)
	})
	if err != nil {
		return nil, fmt.Errorf("waiting for %s: %w", o.ID(), err)
	}
	return live, nil
}
