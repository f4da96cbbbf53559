package main

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var groupVersion = schema.GroupVersion{Group: "examples.kubegraft.dev", Version: "v1"}

type App struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status,omitzero"`
}

type Spec struct {
	Image    string            `json:"image"`
	Replicas *int32            `json:"replicas,omitempty"`
	Port     int32             `json:"port,omitempty"`
	Config   map[string]string `json:"config,omitempty"`
}

type Status struct {
	ObservedGeneration int64              `json:"observedGeneration"`
	ReadyReplicas      *int32             `json:"readyReplicas,omitempty"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
}

type AppList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []App `json:"items"`
}

func clone(number *int32) *int32 {
	if number == nil {
		return nil
	}
	return new(*number)
}

func (app *App) DeepCopy() *App {
	out := *app
	app.ObjectMeta.DeepCopyInto(&out.ObjectMeta)
	out.Spec.Replicas = clone(app.Spec.Replicas)
	out.Spec.Config = maps.Clone(app.Spec.Config)
	out.Status.ReadyReplicas = clone(app.Status.ReadyReplicas)
	out.Status.Conditions = slices.Clone(app.Status.Conditions)
	return &out
}

func (app *App) DeepCopyObject() runtime.Object {
	return app.DeepCopy()
}

func (list *AppList) DeepCopyObject() runtime.Object {
	out := *list
	list.ListMeta.DeepCopyInto(&out.ListMeta)
	out.Items = make([]App, len(list.Items))
	for i := range list.Items {
		out.Items[i] = *list.Items[i].DeepCopy()
	}
	return &out
}
