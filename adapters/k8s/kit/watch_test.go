package kit_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
)

func objectMeta(name string, owners ...metav1.OwnerReference) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name), OwnerReferences: owners}
}

func pod(name string, owners ...metav1.OwnerReference) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: objectMeta(name, owners...)}
}

func controlledBy(kind, name string, uid types.UID) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: "apps/v1", Kind: kind, Name: name, UID: uid, Controller: new(true)}
}

func TestSelfQueuesTheEventsThatPassItsPredicates(t *testing.T) {
	r := newRig(t)
	r.add(pod("existing"))
	notIgnored := predicate.NewTypedPredicateFuncs(func(p *corev1.Pod) bool { return p.Name != "ignored" })
	r.record(kit.Self[key](r.GetCache(), &corev1.Pod{}, notIgnored))
	assert.Equal(t, []string{"ns/existing"}, r.next(1))

	pods := r.source(&corev1.Pod{})
	for _, happen := range []func(runtime.Object){pods.Add, pods.Modify, pods.Delete} {
		happen(pod("ignored"))
		happen(pod("new"))
		assert.Equal(t, []string{"ns/new"}, r.next(1))
	}
}

func TestOwnerChecksEveryHop(t *testing.T) {
	r := newRig(t)
	r.add(
		&appsv1.Deployment{ObjectMeta: objectMeta("web")}, &appsv1.Deployment{ObjectMeta: objectMeta("last")},
		&appsv1.ReplicaSet{ObjectMeta: objectMeta("web-1", controlledBy("Deployment", "web", "web"))},
		&appsv1.ReplicaSet{ObjectMeta: objectMeta("last-1", controlledBy("Deployment", "last", "last"))},
		&appsv1.ReplicaSet{ObjectMeta: objectMeta("outlived", controlledBy("Deployment", "web", "an earlier web"))},
	)
	r.record(kit.Owner[key](r, &corev1.Pod{}, []client.Object{&appsv1.ReplicaSet{}, &appsv1.Deployment{}}))
	notController := controlledBy("ReplicaSet", "web-1", "web-1")
	notController.Controller = nil

	r.add(
		pod("no-owner"), pod("not-controlled", notController),
		pod("wrong-kind", controlledBy("StatefulSet", "web-1", "web-1")),
		pod("missing-owner", controlledBy("ReplicaSet", "absent", "absent")),
		pod("first-uid-differs", controlledBy("ReplicaSet", "web-1", "an earlier web-1")),
		pod("second-uid-differs", controlledBy("ReplicaSet", "outlived", "outlived")),
		pod("owned", controlledBy("ReplicaSet", "last-1", "last-1")),
	)

	assert.Equal(t, []string{"ns/last"}, r.next(1))
}

func TestOwnerMayBeClusterScoped(t *testing.T) {
	r := newRig(t)
	r.add(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node", UID: "node"}})
	r.record(kit.Owner[key](r, &corev1.Pod{}, []client.Object{&corev1.Node{}}))

	node := metav1.OwnerReference{APIVersion: "v1", Kind: "Node", Name: "node", UID: "node", Controller: new(true)}
	r.add(pod("mirror", node))

	assert.Equal(t, []string{"/node"}, r.next(1))
}

func TestMapQueuesNoOneOrManyKeysAndLogsItsErrors(t *testing.T) {
	r := newRig(t)
	r.record(kit.Map(r.GetCache(), &corev1.Pod{}, func(_ context.Context, p *corev1.Pod) (mapped []key, err error) {
		if p.Name == "broken" {
			return nil, errBroken
		}
		for _, name := range strings.Split(p.Name, ".")[1:] {
			mapped = append(mapped, key{Name: name})
		}
		return mapped, nil
	}))

	r.add(pod("none"), pod("broken"), pod("one.a"), pod("many.b.c"))

	assert.Equal(t, []string{"/a", "/b", "/c"}, r.next(3))
	assert.Contains(t, r.logged(), errBroken.Error())
}

func TestEventsGivesARawHandlerBothObjects(t *testing.T) {
	type keyQueue = workqueue.TypedRateLimitingInterface[key]
	r := newRig(t)
	r.add(pod("a"))
	r.record(kit.Events(r.GetCache(), &corev1.Pod{}, handler.TypedFuncs[*corev1.Pod, key]{
		UpdateFunc: func(_ context.Context, e event.TypedUpdateEvent[*corev1.Pod], queue keyQueue) {
			queue.Add(key{Namespace: "from:" + e.ObjectOld.Spec.NodeName, Name: "to:" + e.ObjectNew.Spec.NodeName})
		},
	}))
	moved := pod("a")
	moved.Spec.NodeName = "node"

	r.source(moved).Modify(moved)

	assert.Equal(t, []string{"from:/to:node"}, r.next(1))
}

func TestChannelDropsMalformedKeys(t *testing.T) {
	r := newRig(t)
	texts := make(chan string)
	r.record(kit.Channel(texts, func(k key) bool { return k.Name != "ignored" }))

	for _, text := range []string{"a/b/c", "", "ns/", "/a", "ns/..", "ignored", "ns/a", "b"} {
		texts <- text
	}

	assert.Equal(t, []string{"ns/a", "/b"}, r.next(2))
	assert.Equal(t, 5, strings.Count(r.logged(), "Dropped a malformed key"))
}

func TestAWatchCanBeAddedAndStoppedWhileRunning(t *testing.T) {
	r := newRig(t)
	r.add(pod("before"))
	c := r.record()
	tagged := func(tag string) kit.Watch[key] {
		return kit.Map(r.GetCache(), &corev1.Pod{}, func(_ context.Context, p *corev1.Pod) ([]key, error) {
			return []key{{Namespace: tag, Name: p.Name}}, nil
		})
	}
	waiting, cancel := context.WithCancel(t.Context())
	stop, err := c.Watch(waiting, tagged("first"))
	require.NoError(t, err)
	cancel() // It bounds only the wait.
	_, err = c.Watch(t.Context(), tagged("second"))
	require.NoError(t, err)
	r.add(pod("both"))
	assert.ElementsMatch(t, []string{"first/before", "second/before", "first/both", "second/both"}, r.next(4))

	stop()
	r.add(pod("x"), pod("y"))

	assert.Equal(t, []string{"second/x", "second/y"}, r.next(2))
}

func TestBackgroundKeysWaitForAllOthers(t *testing.T) {
	r := newRig(t)
	r.record(kit.Background(keys("a", "b")), keys("urgent"))
	assert.Equal(t, []string{"/urgent", "/a", "/b"}, r.next(3))
}

func TestOrderSortsTheKeysOfTheStartWithinEachPriority(t *testing.T) {
	r := newRig(t)
	r.run(kit.Options[key]{
		Order: func(a, b key) int { return strings.Compare(a.Name, b.Name) },
		Reconcile: func(_ context.Context, k key) (kit.Result, error) {
			r.seen <- k
			return kit.Result{}, nil
		},
	}, kit.Background(keys("b", "a")), keys("d", "c"))
	assert.Equal(t, []string{"/c", "/d", "/a", "/b"}, r.next(4))
}
