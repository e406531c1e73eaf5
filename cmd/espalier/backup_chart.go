package main

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/espalier-project/espalier/adapters/backups"
	"github.com/espalier-project/espalier/adapters/gardenetcd"
	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/adapters/metrics"
	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
)

// The commands in this file are hidden, because only pods of the chart and of control planes run them.

type etcdBackupFlags struct {
	store               storeFlags
	etcd                gardenetcd.Client
	encryption          object.Key
	kubeconfig, address string
}

func newEtcdBackupCommand() *cobra.Command {
	var f etcdBackupFlags
	cmd := &cobra.Command{
		Use: "etcd-backup", Short: "Back up the garden of the chart", Hidden: true, Args: cobra.NoArgs, RunE: f.run,
	}
	f.store.addTo(cmd, "`URL` of the store")
	f.store.addRetentionTo(cmd)
	f.store.addWorkDirTo(cmd)
	addEtcdClientFlags(cmd, &f.etcd)
	flags := cmd.Flags()
	flags.StringVar(&f.encryption.Namespace, "namespace", "", "`NAMESPACE` of the release")
	flags.StringVar(&f.encryption.Name, "encryption-secret", "", "`NAME` of the Secret with the API's key for encryption")
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "`FILE` for the cluster (default: the pod's ServiceAccount)")
	flags.StringVar(&f.address, "metrics-address", "127.0.0.1:0", "`HOST:PORT` for /metrics and /readyz")
	return cmd
}

func (f *etcdBackupFlags) run(cmd *cobra.Command, _ []string) error {
	ctx, log := cmd.Context(), newLogger(cmd.ErrOrStderr(), app.Config{})
	store, storeErr := f.store.open()
	options, optionsErr := keeperOptions(f.store.ownWorkDir())
	cluster, clusterErr := clientcmd.BuildConfigFromFlags("", f.kubeconfig)
	if err := errors.Join(storeErr, optionsErr, clusterErr); err != nil {
		return err
	}
	objects, err := k8s.FollowGardenObjects(ctx, cluster, f.encryption)
	if err != nil {
		return err
	}
	keeper := backups.NewKeeper(options)
	defer keeper.Close()
	recording, err := keeper.RecordChartGarden(store, f.etcd, objects, log)
	if err != nil {
		return err
	}
	defer recording.Stop()
	go followRecording(ctx, recording, func(cause error) {
		if cause != nil {
			log.Error("The backup is failing", "error", cause)
		} else {
			log.Info("The garden is backed up")
		}
	})
	return serve(ctx, f.address, recordingRoutes(recording))
}

func recordingRoutes(recording *backups.GardenRecording) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.BackupAges{Garden: recording.Complete})
	mux := http.NewServeMux()
	mux.Handle("/metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		if state := recording.State(); !state.Started || state.IsFailing(time.Now()) {
			http.Error(w, "the garden is not backed up; the log says why", http.StatusServiceUnavailable)
		}
	})
	return mux
}

// serve returns nil once the context has ended.
func serve(ctx context.Context, address string, routes http.Handler) error {
	server := &http.Server{Addr: address, Handler: routes, ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func newEtcdRestoreCommand() *cobra.Command {
	var store storeFlags
	var to moment
	var dataDir string
	cmd := &cobra.Command{
		Use: "etcd-restore", Short: "Restore the chart's etcd, if that has no data", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			opened, err := store.open()
			if err != nil {
				return err
			}
			say := printer(cmd.OutOrStdout())
			keeper := backups.NewKeeper(backups.Options{WorkDir: filepath.Join(dataDir, "restoring")})
			defer keeper.Close()
			from := backups.GardenRestore{Store: opened, To: to.Time, Progress: throttled(say)}
			restored, err := keeper.RestoreChartGarden(cmd.Context(), from, dataDir)
			if err == nil && !restored.IsZero() {
				say("Restored the garden as it was at " + backup.FormatTime(restored) + ".")
			}
			return err
		},
	}
	store.addTo(cmd, "`URL` of the store")
	cmd.Flags().Var(&to, "to", "`TIME` to restore, "+momentHelp)
	cmd.Flags().StringVar(&dataDir, "data-dir", "", "etcd's data `DIR`")
	cobra.CheckErr(cmd.MarkFlagRequired("data-dir"))
	return cmd
}

func newEtcdReceiveCommand() *cobra.Command {
	var dataDir, address string
	cmd := &cobra.Command{
		Use: "etcd-receive", Short: "Put restored data on the volume of a Shoot's etcd", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return serve(cmd.Context(), address, backups.Receiver(dataDir))
		},
	}
	cmd.Flags().StringVar(&dataDir, "data-dir", "", "etcd's data `DIR`")
	cmd.Flags().StringVar(&address, "address", "127.0.0.1:0", "`HOST:PORT` to listen on")
	cobra.CheckErr(cmd.MarkFlagRequired("data-dir"))
	return cmd
}
