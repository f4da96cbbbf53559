package main

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	apps "k8s.io/client-go/applyconfigurations/apps/v1"
	core "k8s.io/client-go/applyconfigurations/core/v1"
	meta "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// apply sends every child on every pass, and leaves the comparison to the API server.
func apply(ctx context.Context, c client.Client, app *App) error {
	owner := meta.OwnerReference().WithAPIVersion(groupVersion.String()).WithKind("App").
		WithName(app.Name).WithUID(app.UID).WithController(true).WithBlockOwnerDeletion(true)

	config := core.ConfigMap(app.Name, app.Namespace).
		WithLabels(managedBy()).WithOwnerReferences(owner).WithData(app.Spec.Config)

	port := core.ServicePort().WithName("http").WithPort(app.port()).WithTargetPort(intstr.FromString("http"))
	service := core.Service(app.Name, app.Namespace).
		WithLabels(managedBy()).WithOwnerReferences(owner).
		WithSpec(core.ServiceSpec().WithSelector(app.selector()).WithPorts(port))

	container := core.Container().WithName("app").WithImage(app.Spec.Image).
		WithPorts(core.ContainerPort().WithName("http").WithContainerPort(app.port())).
		WithEnvFrom(core.EnvFromSource().WithConfigMapRef(core.ConfigMapEnvSource().WithName(app.Name)))
	pod := core.PodTemplateSpec().WithLabels(app.selector()).
		WithAnnotations(map[string]string{configAnnotation: app.configDigest()}).
		WithSpec(core.PodSpec().WithContainers(container))
	spec := apps.DeploymentSpec().WithSelector(meta.LabelSelector().WithMatchLabels(app.selector())).WithTemplate(pod)
	spec.Replicas = app.Spec.Replicas
	deployment := apps.Deployment(app.Name, app.Namespace).
		WithLabels(managedBy()).WithOwnerReferences(owner).WithSpec(spec)

	for _, child := range []runtime.ApplyConfiguration{config, service, deployment} {
		if err := c.Apply(ctx, child, client.FieldOwner("bench"), client.ForceOwnership); err != nil {
			return err
		}
	}
	return nil
}
